# Sets have_cuda, and with it nvcc and nvcc_host. It runs first, since every target is told the outcome.
nvcc = find_program('nvcc', '/usr/local/cuda/bin/nvcc', required: get_option('cuda'))
cuda_lack = 'nvcc was not found'
if nvcc.found()
  nvcc_version = run_command(nvcc, '--version', check: true).stdout().split('release ')[1].split(',')[0]
  cuda_lack = 'it needs nvcc 12.4 or later, and this is ' + nvcc_version
  # Each nvcc refuses a GCC that is newer than itself, so an older one may have to serve it.
  hosts = [[]]
  foreach name : ['g++-14', 'g++-13', 'g++-12']
    hosts += find_program(name, required: false).found() ? [['-ccbin', name]] : []
  endforeach
  foreach nvcc_host : nvcc_version.version_compare('>= 12.4') ? hosts : []
    trial = run_command(nvcc, nvcc_host, '-std=c++20', '-c', files('trial.cu'),
                        '-o', meson.current_build_dir() / 'trial.o', check: false)
    if trial.returncode() == 0
      cuda_lack = ''
      break
    endif
    said = trial.stderr().strip().split('\n')[0]
    foreach line : trial.stderr().split('\n')
      if line.contains('error')
        said = line.split('error')[-1].split('!')[0].split(' (')[0].strip(': -')
        break
      endif
    endforeach
    cuda_lack = 'nvcc @0@ does not work with this GCC and C library. It says: @1@'.format(nvcc_version, said)
  endforeach
endif
have_cuda = cuda_lack == ''
assert(have_cuda or not get_option('cuda').enabled(), 'CUDA cannot be built: ' + cuda_lack)
parts += {'cuda': ['The CUDA back end', cuda_lack]}
