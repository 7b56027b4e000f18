project('gst-keen', 'cpp',
  version: '0.1.0',
  license: 'LGPL-2.1-or-later',
  meson_version: '>= 1.0.1',
  default_options: ['cpp_std=c++20', 'buildtype=release', 'warning_level=2', 'b_staticpic=true'])

cpp = meson.get_compiler('cpp')
root_include = include_directories('.')

gstreamer = dependency('gstreamer-1.0', required: false)
if get_option('plugins') and gstreamer.found() and gstreamer.version().version_compare('< 1.22')
  error('gst-keen needs GStreamer 1.22 or later, and this is @0@.'.format(gstreamer.version()),
        'Ubuntu 22.04 and JetPack 6 are too old; there, run scripts/conda.sh scripts/build.sh')
endif

# For each optional part, by its option: what it gives, and what it lacks, which is '' if it is built.
parts = {}

subdir('scripts/cuda/find')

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
python_program = get_option('python_program')
if python_program == ''
  system_python = not get_option('wheel') and import('fs').is_file('/usr/bin/python3')
  python_program = system_python ? '/usr/bin/python3' : 'python3'
endif
python = import('python').find_installation(python_program, required: get_option('python'))

subdir('common')
subdir('kernels')
if get_option('plugins')
  subdir('gst')
endif
subdir('python')
if not get_option('wheel')
  # They are there if scripts/fetch-models.py has run.
  meson.add_install_script('sh', '-c', 'test ! -d "$0" || { mkdir -p "$DESTDIR$1" && cp -R "$0/." "$DESTDIR$1"; }',
                           meson.project_build_root() / 'models', model_dir)
endif
if get_option('tests')
  subdir('tests')
endif

foreach option, part : parts
  if part[1] == ''
    summary(part[0], 'yes', section: 'What is built')
  else
    summary(part[0], 'no: ' + (get_option(option).disabled() ? '-D@0@=disabled'.format(option) : part[1]),
            section: 'What is built')
  endif
endforeach
if not get_option('plugins')
  summary('The GStreamer plugins', 'no: -Dplugins=false', section: 'What is built')
endif
