gtest_dep = [dependency('gtest', include_type: 'system'), dependency('gmock', include_type: 'system')]

# Tests are quick to run and slow to compile.
quick_build = ['optimization=1']
support_lib = static_library('test-support', 'support/main.cpp', 'support/harness.cpp', 'support/model_gpu.cpp',
  dependencies: [kernels_dep, gtest_dep], override_options: quick_build)
pictures_lib = static_library('test-pictures', 'support/pictures.cpp', dependencies: kernels_dep,
  cpp_args: numeric_arguments)
models_lib = static_library('test-models', have_onnx ? 'support/face_models.cpp' : 'support/no_face_models.cpp',
  dependencies: [common_dep, onnx_dep], override_options: quick_build)
support_dep = declare_dependency(link_whole: support_lib, link_with: [pictures_lib, models_lib],
  dependencies: [kernels_dep, gtest_dep])

# kernel-tests and element-tests need neither OpenCV nor FFmpeg, so they can be taken to a bare GPU host.
test('kernels', executable('kernel-tests',
  'kernels/cascade_test.cpp', 'kernels/common_test.cpp', 'kernels/defect_test.cpp', 'kernels/depth_test.cpp',
  'kernels/diffuse_test.cpp', 'kernels/follow_test.cpp', 'kernels/health_test.cpp',
  'kernels/inspect_test.cpp', 'kernels/line_scan_test.cpp', 'kernels/material_test.cpp',
  'kernels/mirror_test.cpp', 'kernels/motion_test.cpp', 'kernels/panels_test.cpp', 'kernels/pitch_test.cpp',
  'kernels/sensor_test.cpp', 'kernels/short_cut_test.cpp', 'kernels/stream_test.cpp',
  'kernels/teach_test.cpp', 'kernels/track_test.cpp', 'kernels/window_test.cpp',
  'kernels/faces_test.cpp',
  'kernels/features_test.cpp', 'kernels/pose_test.cpp', 'kernels/stabilize_test.cpp', 'kernels/states_test.cpp',
  'kernels/toy/toy.cpp',
  'fuzz/parsers.cpp', 'fuzz/replay_test.cpp',
  cpp_args: numeric_arguments, cpp_pch: '../scripts/pch/tests.h',
  dependencies: support_dep, override_options: quick_build), timeout: 900)

executable('network-blocks', 'oracles/network_blocks.cpp', dependencies: kernels_dep, override_options: quick_build)
if have_onnx
  executable('yunet-outputs', 'oracles/yunet_outputs.cpp', dependencies: kernels_dep, link_with: models_lib,
    override_options: quick_build)
endif

if not get_option('plugins')
  subdir_done()
endif

app_dep = dependency('gstreamer-app-1.0', include_type: 'system')
executable('embed', '../pipelines/embed.cpp', dependencies: app_dep)

pipeline_deps = [elements_dep, app_dep, dependency('gstreamer-check-1.0', include_type: 'system')]
pipeline_lib = static_library('test-pipeline', 'support/pipeline.cpp',
  dependencies: pipeline_deps, override_options: quick_build)
pipeline_dep = declare_dependency(link_with: pipeline_lib, dependencies: pipeline_deps)
test('elements', executable('element-tests',
  'elements/filter_test.cpp', 'elements/inspect_test.cpp', 'elements/line_test.cpp', 'elements/meta_test.cpp',
  'elements/overlap_test.cpp', 'elements/report_test.cpp', 'elements/residency_test.cpp',
  'elements/survival_test.cpp', 'elements/vision_test.cpp', 'fuzz/job_parser.cpp', 'support/sanitizers.cpp',
  export_dynamic: true, cpp_pch: '../scripts/pch/tests.h',
  dependencies: [support_dep, pipeline_dep], override_options: quick_build), timeout: 900)

# Only Clang can link it; scripts/fuzz.sh asks for it.
executable('fuzz-parsers', 'fuzz/main.cpp', 'fuzz/job_parser.cpp', 'fuzz/parsers.cpp', dependencies: pipeline_dep,
  link_with: [pictures_lib, models_lib], link_args: '-fsanitize=fuzzer', build_by_default: false)

# The oracles and peers are those that Debian installs.
if get_option('peers')
  opencv_libraries = []
  foreach name : ['core', 'imgproc', 'objdetect', 'video']
    opencv_libraries += cpp.find_library('opencv_' + name)
  endforeach
  opencv_dep = declare_dependency(dependencies: opencv_libraries,
    include_directories: include_directories('/usr/include/opencv4', is_system: true))
  test('oracle', executable('oracle-tests',
    'oracles/filter_test.cpp', 'oracles/motion_test.cpp', 'oracles/vision_test.cpp',
    dependencies: [support_dep, opencv_dep], override_options: quick_build), timeout: 900)
  subdir('bench')
endif
