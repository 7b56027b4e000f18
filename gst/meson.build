gst_deps = [common_dep]
foreach name : ['gstreamer-1.0', 'gstreamer-base-1.0', 'gstreamer-video-1.0']
  gst_deps += dependency(name, version: '>= 1.22', include_type: 'system')
endforeach
json_dep = dependency('nlohmann_json', include_type: 'system')

# What both plugins stand on.
base_lib = static_library('keen-base',
  'base/buffers.cpp', 'base/element.cpp', 'base/formats.cpp', 'base/mapped_frame.cpp', 'base/properties.cpp',
  'base/record.cpp', 'base/results_meta.cpp', 'base/source.cpp',
  dependencies: gst_deps)
base_dep = declare_dependency(link_with: base_lib, dependencies: gst_deps)

element_deps = [base_dep, kernels_dep, json_dep, dependency('cairo', include_type: 'system'), dependency('dl')]
analytics_dep = dependency('gstreamer-analytics-1.0', required: false, include_type: 'system')
if analytics_dep.found()
  element_deps += declare_dependency(dependencies: analytics_dep,
                                     compile_args: ['-DKEEN_HAVE_ANALYTICS', '-DGST_USE_UNSTABLE_API'])
endif
elements_lib = static_library('keen-elements',
  'base/analyser.cpp', 'base/backend.cpp', 'base/compute.cpp', 'base/filter.cpp', 'base/transform.cpp',
  'inspect/crops.cpp', 'inspect/element.cpp', 'inspect/mask.cpp', 'inspect/record.cpp',
  'memory/allocator.cpp', 'memory/frame_access.cpp', 'memory/gst_cuda.cpp', 'memory/pool.cpp',
  'output/canvas.cpp', 'output/marker.cpp', 'output/line_file.cpp', 'output/painter.cpp', 'output/report_text.cpp',
  'volume/diffuse.cpp', 'volume/mrcsink.cpp', 'volume/mrcsrc.cpp', 'volume/slice_format.cpp',
  'elements.cpp', 'blur.cpp', 'cascade.cpp', 'convolve.cpp', 'median.cpp', 'overlay.cpp', 'panelsrc.cpp', 'pitch.cpp',
  'report.cpp', 'track.cpp',
  dependencies: element_deps)
elements_dep = declare_dependency(link_with: elements_lib, dependencies: element_deps)

# GStreamer does not look under /usr/local, so with that default prefix the plugins go where it does look.
plugin_dir = get_option('plugin_dir')
if plugin_dir == '' and get_option('prefix') == '/usr/local'
  plugin_dir = dependency('gstreamer-1.0').get_variable('pluginsdir')
elif plugin_dir == ''
  plugin_dir = get_option('libdir') / 'gstreamer-1.0'
endif

plugin_options = {
  'install': true,
  'install_dir': plugin_dir,
  # The CUDA and C++ runtimes are private copies. An application's own CUDA then cannot mix with ours, nor
  # can the libunwind that GStreamer loads, which under Python would make every exception abort.
  'link_args': ['-static-libstdc++', '-static-libgcc',
                '-Wl,--version-script=' + meson.current_source_dir() / 'exports.map'],
}
keen_plugin = shared_library('gstkeen', 'plugin.cpp', dependencies: elements_dep, kwargs: plugin_options)

av_deps = []
foreach name : ['libavformat', 'libavcodec', 'libavutil', 'libswscale']
  av_deps += dependency(name, include_type: 'system')
endforeach
keenav_plugin = shared_library('gstkeenav',
  'av/converter.cpp', 'av/decoder.cpp', 'av/demuxer.cpp', 'av/direct_frames.cpp', 'av/orientation.cpp',
  'av/pixels.cpp', 'av/player.cpp', 'av/playlist.cpp', 'av/src.cpp', 'av/stills.cpp',
  dependencies: [base_dep, av_deps], kwargs: plugin_options)
