highway_dep = dependency('libhwy', include_type: 'system')
common_deps = [highway_dep, dependency('tbb', include_type: 'system'), dependency('threads'),
               dependency('zlib', include_type: 'system'), cuda_dep]

common_lib = static_library('keen-common',
  'aligned_bytes.cpp', 'device_array.cpp', 'executor.cpp', 'file.cpp', 'footprint.cpp', 'number_table.cpp',
  'resources.cpp', 'simd_level.cpp', 'subpixel_box.cpp', 'text.cpp', 'threads.cpp',
  'mrc/header.cpp', 'mrc/reader.cpp', 'mrc/writer.cpp',
  'gpu/host_bytes.cpp', 'gpu/mirror.cpp', have_cuda ? ['gpu/cuda_device.cpp', 'gpu/graph.cpp', custom_target(input: 'gpu/probe.cu', output: 'probe.cu.o',
    depfile: 'probe.cu.d', command: nvcc_command)] : 'gpu/no_cuda.cpp',
  include_directories: root_include, cpp_pch: '../scripts/pch/standard.h',
  dependencies: common_deps)

common_dep = declare_dependency(link_with: common_lib, include_directories: root_include, dependencies: common_deps)
