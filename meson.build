project('gst-keen', 'cpp',
  version: '0.1.0',
  license: 'LGPL-2.1-or-later',
  meson_version: '>= 1.0.1',
  default_options: ['cpp_std=c++20', 'buildtype=release', 'warning_level=2', 'b_staticpic=true'])

cpp = meson.get_compiler('cpp')
root_include = include_directories('.')

nvcc = find_program('nvcc', '/usr/local/cuda/bin/nvcc', required: get_option('cuda'))
have_cuda = nvcc.found()
if have_cuda
  nvcc_version = run_command(nvcc, '--version', check: true).stdout().split('release ')[1].split(',')[0]
  have_cuda = nvcc_version.version_compare('>= 12.5')
  if not have_cuda
    too_old = 'CUDA needs nvcc 12.5 or later, and this is ' + nvcc_version
    assert(not get_option('cuda').enabled(), too_old)
    warning(too_old + '; building without it')
  endif
endif

model_dir = get_option('prefix') / get_option('datadir') / 'gst-keen/models'
add_project_arguments(
  '-DKEEN_MODEL_DIR="@0@"'.format(model_dir),
  '-DKEEN_HAVE_CUDA=@0@'.format(have_cuda.to_int()),
  '-DKEEN_VERSION="@0@"'.format(meson.project_version()),
  '-fvisibility=hidden',
  # Fused multiply-adds would make the measured lattice depend on the processor.
  '-ffp-contract=off',
  '-Wno-missing-field-initializers',
  language: 'cpp')

cuda_dep = []
if have_cuda
  subdir('scripts/cuda')
endif

# The CUDA and C++ runtimes are private copies. An application's own CUDA then cannot mix with ours, nor
# can the libunwind that GStreamer loads, which under Python would make every exception abort.
private_runtimes = ['-static-libstdc++', '-static-libgcc']
# For a wheel it is the one that pip runs on. Otherwise it is the system's, which has PyGObject.
system_python = not get_option('wheel') and import('fs').is_file('/usr/bin/python3')
python = import('python').find_installation(system_python ? '/usr/bin/python3' : 'python3', required: get_option('python'))

subdir('common')
subdir('kernels')
if get_option('plugins')
  subdir('gst')
endif
if python.found()
  subdir('python')
endif
if not get_option('wheel')
  # They are there if scripts/fetch-models.py has run.
  meson.add_install_script('sh', '-c', 'test ! -d "$0" || { mkdir -p "$DESTDIR$1" && cp -R "$0/." "$DESTDIR$1"; }',
                           meson.project_build_root() / 'models', model_dir)
endif
if get_option('tests')
  subdir('tests')
endif
