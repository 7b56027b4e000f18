gst_deps = [common_dep]
foreach name : ['gstreamer-1.0', 'gstreamer-base-1.0', 'gstreamer-video-1.0']
  gst_deps += dependency(name, version: '>= 1.22', include_type: 'system')
endforeach
json_dep = dependency('nlohmann_json', include_type: 'system')
# Only its headers, since its library would throw through another copy of the C++ runtime.
toml_dep = dependency('tomlplusplus', include_type: 'system').partial_dependency(includes: true)
pch = '../scripts/pch/gstreamer.h'

# What all plugins stand on.
base_sources = files(
  'base/branch_watch.cpp', 'base/buffers.cpp', 'base/element.cpp', 'base/formats.cpp', 'base/mapped_frame.cpp',
  'base/properties.cpp', 'base/sensor_format.cpp', 'base/source.cpp', 'base/transform.cpp',
  'results/metas.cpp', 'results/record.cpp',
)
base_lib = static_library('keen-base', base_sources, dependencies: gst_deps, cpp_pch: pch)
base_dep = declare_dependency(link_with: base_lib, dependencies: gst_deps)

element_deps = [base_dep, kernels_dep, json_dep, dependency('dl'), toml_dep,
                dependency('cairo', include_type: 'system'), dependency('libpng', include_type: 'system')]
analytics_dep = dependency('gstreamer-analytics-1.0', required: get_option('analytics'), include_type: 'system')
parts += {'analytics': ['Analytics metas',
                        analytics_dep.found() ? '' : 'they need the headers of gst-plugins-bad 1.24 or later']}
if analytics_dep.found()
  element_deps += declare_dependency(dependencies: analytics_dep,
                                     compile_args: ['-DKEEN_HAVE_ANALYTICS', '-DGST_USE_UNSTABLE_API'])
endif
element_arguments = []
if have_cuda and cpp.check_header('gst/cuda/gstcudamemory.h', dependencies: dependency('gstreamer-video-1.0'),
                                  args: ['-DGST_USE_UNSTABLE_API', '-idirafter', cuda_root / 'include'])
  element_arguments += ['-DKEEN_HAVE_GST_CUDA_HEADER', '-DGST_USE_UNSTABLE_API']
endif
element_sources = files(
  'base/analyser.cpp', 'base/backend.cpp', 'base/compute.cpp', 'base/detector.cpp', 'base/filter.cpp',
  'base/look_ahead_filter.cpp', 'base/native_planes.cpp', 'base/producer.cpp', 'base/sigterm.cpp', 'base/upright.cpp',
  'elements/archive/element.cpp', 'elements/archive/kept_frame.cpp', 'elements/archive/picture_store.cpp',
  'elements/blur.cpp', 'elements/cascade.cpp', 'elements/convolve.cpp', 'elements/follow.cpp',
  'elements/faces.cpp', 'elements/list.cpp', 'elements/median.cpp', 'elements/overlay.cpp', 'elements/panelsrc.cpp',
  'elements/pitch.cpp', 'elements/report.cpp', 'elements/stabilize.cpp', 'elements/track.cpp',
  'elements/inspect/crops.cpp', 'elements/inspect/element.cpp', 'elements/inspect/job_file.cpp',
  'elements/inspect/job_keeper.cpp', 'elements/inspect/kind.cpp', 'elements/inspect/layout.cpp',
  'elements/inspect/mask.cpp', 'elements/inspect/product.cpp', 'elements/inspect/record.cpp',
  'elements/volume/diffuse.cpp', 'elements/volume/mrcsink.cpp', 'elements/volume/mrcsrc.cpp',
  'elements/volume/slice_format.cpp',
  'memory/allocator.cpp', 'memory/frame_access.cpp', 'memory/gst_cuda.cpp', 'memory/gst_cuda_layout.cpp',
  'memory/pool.cpp', 'memory/stager.cpp',
  'results/analytics.cpp', 'results/boxes.cpp', 'results/canvas.cpp', 'results/counter_file.cpp',
  'results/kind.cpp', 'results/line_file.cpp', 'results/marker.cpp', 'results/report_csv.cpp',
  'results/report_json.cpp',
)
elements_lib = static_library('keen-elements', element_sources, dependencies: element_deps,
  cpp_args: element_arguments, cpp_pch: pch)
elements_dep = declare_dependency(link_with: elements_lib, dependencies: element_deps)

# GStreamer does not look under /usr/local, so with that default prefix the plugins go where it does look.
plugin_dir = get_option('plugin_dir')
if get_option('wheel')
  plugin_dir = python.get_install_dir(pure: false) / 'keen/plugins'
elif plugin_dir == '' and get_option('prefix') == '/usr/local'
  plugin_dir = dependency('gstreamer-1.0').get_variable('pluginsdir')
elif plugin_dir == ''
  plugin_dir = get_option('libdir') / 'gstreamer-1.0'
endif

plugin_options = {
  'install': true,
  'install_dir': plugin_dir,
  'link_args': private_runtimes + ['-Wl,--version-script=' + meson.current_source_dir() / 'exports.map'],
}
keen_plugin = shared_library('gstkeen', 'plugin.cpp', dependencies: elements_dep, kwargs: plugin_options)

av_deps = []
av_lacks = []
# Those of FFmpeg 5.1.
foreach name, version : {'libavformat': '59.27', 'libavcodec': '59.37', 'libavutil': '57.28', 'libswscale': '6.7',
                         'libtiff-4': '4.5', 'libexif': '0.6'}
  av_deps += dependency(name, version: '>= ' + version, required: get_option('ffmpeg'), include_type: 'system')
  av_lacks += av_deps[-1].found() ? [] : '@0@ >= @1@'.format(name, version)
endforeach
parts += {'ffmpeg': ['keensrc', av_lacks.length() == 0 ? '' : 'it needs ' + ', '.join(av_lacks)]}
if av_lacks.length() == 0
  shared_library('gstkeenav',
    'av/av.cpp', 'av/converter.cpp', 'av/decoder.cpp', 'av/demuxer.cpp', 'av/direct_frames.cpp', 'av/gif.cpp',
    'av/joints.cpp', 'av/levels.cpp', 'av/log.cpp', 'av/orientation.cpp', 'av/pixels.cpp', 'av/player.cpp',
    'av/playlist.cpp', 'av/read_ahead.cpp', 'av/reader.cpp', 'av/src.cpp', 'av/stills.cpp', 'av/tiff_file.cpp',
    'av/tiff_page.cpp', 'av/tiff_reader.cpp',
    dependencies: [base_dep, av_deps], cpp_pch: pch, kwargs: plugin_options)
endif

line_sources = []
line_deps = []
aravis_dep = dependency('aravis-0.8', version: '>= 0.8.23', required: get_option('aravis'), include_type: 'system')
parts += {'aravis': ['keencamerasrc', aravis_dep.found() ? '' : 'it needs Aravis 0.8.23 or a later 0.8']}
if aravis_dep.found()
  line_sources += ['line/camera.cpp', 'line/camera_source.cpp']
  line_deps += declare_dependency(dependencies: aravis_dep, compile_args: '-DKEEN_HAVE_ARAVIS')
endif
modbus_dep = dependency('libmodbus', required: get_option('modbus'), include_type: 'system')
parts += {'modbus': ['keengate', modbus_dep.found() ? '' : 'it needs libmodbus']}
if modbus_dep.found()
  line_sources += ['line/gate.cpp', 'line/gate_driver.cpp', 'line/modbus_link.cpp']
  line_deps += declare_dependency(dependencies: modbus_dep, compile_args: '-DKEEN_HAVE_MODBUS')
endif
if line_sources.length() > 0
  shared_library('gstkeenline', 'line/plugin.cpp', line_sources, dependencies: [base_dep, line_deps], cpp_pch: pch,
    kwargs: plugin_options)
endif
