kernel_sources = files(
  'blur/blur.cpp', 'blur/reference.cpp', 'blur/simd.cpp',
  'cascade/detector.cpp', 'cascade/group.cpp', 'cascade/parse.cpp', 'cascade/program.cpp', 'cascade/reference.cpp',
  'cascade/scales.cpp', 'cascade/scan_simd.cpp', 'cascade/shrink_simd.cpp',
  'convolve/convolver.cpp', 'convolve/quantise.cpp', 'convolve/reference.cpp',
  'convolve/dense_simd.cpp', 'convolve/separable_simd.cpp', 'convolve/tiny_simd.cpp',
  'diffuse/diffuser.cpp', 'diffuse/estimate.cpp', 'diffuse/passes.cpp', 'diffuse/reference.cpp', 'diffuse/simd.cpp',
  'diffuse/slabs.cpp',
  'inspect/chain.cpp', 'inspect/compare_simd.cpp', 'inspect/group.cpp', 'inspect/inspector.cpp',
  'inspect/line_scan.cpp', 'inspect/material.cpp', 'inspect/model.cpp',
  'inspect/plan.cpp', 'inspect/pool_simd.cpp', 'inspect/reference.cpp', 'inspect/surroundings.cpp',
  'inspect/tables.cpp',
  'lattice/basis.cpp', 'lattice/field.cpp', 'lattice/find.cpp', 'lattice/light.cpp', 'lattice/mismatch_map.cpp',
  'lattice/patch_match.cpp', 'lattice/probe.cpp',
  'luma/depth.cpp', 'luma/luma.cpp', 'luma/reference.cpp', 'luma/simd.cpp',
  'median/histogram_simd.cpp', 'median/reference.cpp', 'median/simd.cpp',
  'panel/draw.cpp', 'panel/plant.cpp',
  'pitch/reference.cpp', 'pitch/simd.cpp',
  'recode/reference.cpp', 'recode/simd.cpp',
  'track/corners_simd.cpp', 'track/flow.cpp', 'track/motion.cpp', 'track/reference.cpp', 'track/select.cpp',
  'track/simd.cpp', 'track/tracker.cpp')
if have_cuda
  kernel_sources += cuda_objects.process(
    'blur/cuda.cu', 'cascade/cuda.cu', 'convolve/dense.cu', 'convolve/separable.cu', 'diffuse/cuda.cu',
    'inspect/cuda.cu', 'inspect/group.cu', 'inspect/pool.cu', 'luma/cuda.cu', 'median/cuda.cu',
    'median/histogram.cu', 'pitch/cuda.cu', 'recode/cuda.cu', 'track/corners.cu', 'track/cuda.cu',
    preserve_path_from: meson.current_source_dir())
endif

kernel_deps = [common_dep, dependency('kissfft-float', include_type: 'system'),
               dependency('pugixml', include_type: 'system')]
kernels_lib = static_library('keen-kernels', kernel_sources, dependencies: kernel_deps)
kernels_dep = declare_dependency(link_with: kernels_lib, dependencies: kernel_deps)
