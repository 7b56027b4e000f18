kernel_deps = [common_dep, dependency('kissfft-float', include_type: 'system'),
               dependency('pugixml', include_type: 'system')]
kernel_sources = run_command(sources, 'kernels/*.cpp', check: true).stdout().split()
if have_cuda
  foreach source : run_command(sources, 'kernels/*.cu', check: true).stdout().split()
    name = source.split('/')[-2] + '-' + source.split('/')[-1]
    unfused = source.endswith('/exact.cu') ? ['-fmad=false'] : []
    kernel_sources += custom_target(input: source, output: name + '.o', depfile: name + '.d',
      command: nvcc_command + unfused)
  endforeach
endif
# Watching the scope of every small temporary makes AddressSanitizer several times slower on numeric code,
# both to compile and to run.
numeric_arguments = get_option('b_sanitize').contains('address') ? ['-fno-sanitize-address-use-after-scope'] : []
kernels_lib = static_library('keen-kernels', kernel_sources, dependencies: kernel_deps, cpp_args: numeric_arguments,
  cpp_pch: '../scripts/pch/standard.h')
kernels_dep = declare_dependency(link_with: kernels_lib, dependencies: kernel_deps)
