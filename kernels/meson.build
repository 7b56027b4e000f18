kernel_sources = files(run_command(sources, 'kernels/*.cpp', check: true).stdout().split())
if have_cuda
  kernel_sources += cuda_objects.process(run_command(sources, 'kernels/*.cu', check: true).stdout().split(),
    preserve_path_from: meson.current_source_dir())
endif

kernel_deps = [common_dep, dependency('kissfft-float', include_type: 'system'),
               dependency('pugixml', include_type: 'system')]
kernels_lib = static_library('keen-kernels', kernel_sources, dependencies: kernel_deps,
  cpp_pch: '../scripts/pch/standard.h')
kernels_dep = declare_dependency(link_with: kernels_lib, dependencies: kernel_deps)
