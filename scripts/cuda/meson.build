# nvcc runs in custom targets. Meson's own CUDA support tracks no headers, and asks for architectures that
# CUDA 13 has dropped. A generator would give every cuda.cu the same file of dependencies, and so lose some.
cuda_root = run_command(files('toolkit-root.sh'), nvcc, nvcc_host, check: true).stdout().strip()
cuda_libraries = [cuda_root / 'lib64', cuda_root / 'lib', '/usr/lib' / host_machine.cpu_family() + '-linux-gnu']
cuda_dep = declare_dependency(
  compile_args: cuda_root == '/usr' ? [] : ['-isystem', cuda_root / 'include'],
  dependencies: [cpp.find_library('cudart_static', dirs: cuda_libraries), dependency('dl'), dependency('threads'),
                 cpp.find_library('rt')])

known = run_command(nvcc, '--list-gpu-code', check: true).stdout().split()
nvcc_arguments = [
  '-std=c++20', '-O3', '-lineinfo', '--expt-relaxed-constexpr', '-DKEEN_HAVE_CUDA=1',
  '-I' + meson.project_source_root(),
  '-Xcompiler=-fPIC,-fvisibility=hidden,-Wall', '-Xfatbin=-compress-all']
architectures = get_option('gpu_architectures')
if architectures == ['all']
  architectures = ['75', '80', '86', '87', '90', '100', '110', '120']
elif architectures == ['auto']
  present = []
  nvidia_smi = find_program('nvidia-smi', required: false)
  if nvidia_smi.found()
    present = run_command(nvidia_smi, '--query-gpu=compute_cap', '--format=csv,noheader',
                          check: false).stdout().replace('.', '').split()
  endif
  architectures = []
  foreach code : known
    architectures += code.substring(3) in present ? code.substring(3) : []
  endforeach
  # Any supported GPU can compile the PTX of the oldest.
  if architectures.length() == 0
    architectures = ['75']
  endif
endif
message('GPU architectures: ' + ' '.join(architectures))
built = []
foreach architecture : architectures
  if known.contains('sm_' + architecture)
    nvcc_arguments += '-gencode=arch=compute_@0@,code=sm_@0@'.format(architecture)
    built += architecture
  endif
endforeach
assert(built.length() > 0, 'nvcc knows none of gpu_architectures')
# A GPU that has no code here compiles the newest PTX that is not newer than itself.
foreach architecture : built.length() > 1 ? [built[0], built[-1]] : built
  nvcc_arguments += '-gencode=arch=compute_@0@,code=compute_@0@'.format(architecture)
endforeach
if get_option('werror')
  nvcc_arguments += ['-Werror=all-warnings', '-Xcompiler=-Werror']
endif

nvcc_command = [nvcc, nvcc_host, nvcc_arguments, '-MD', '-MF', '@DEPFILE@', '-c', '@INPUT@', '-o', '@OUTPUT@']
