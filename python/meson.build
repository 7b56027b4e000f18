python_lack = 'it needs Python 3.11 or later, with its headers'
if python.found() and python.language_version().version_compare('>= 3.11')
  python_dep = python.dependency(include_type: 'system', required: get_option('python'))
  if python_dep.found()
    python_lack = cpp.has_header('dlpack/dlpack.h') ? '' : 'it needs the header of DLPack'
  endif
endif
parts += {'python': ['The Python module and the keen command', python_lack]}
if python_lack != ''
  assert(not get_option('python').enabled(), 'The Python module cannot be built: ' + python_lack)
  subdir_done()
endif

if get_option('wheel')
  package_dir = python.get_install_dir(pure: false) / 'keen'
elif get_option('prefix') == '/usr/local'
  package_dir = python.get_path('purelib') / 'keen'
else
  package_dir = 'lib/python3/dist-packages/keen'
endif
# Whoever names a folder for the plugins may have no right to write anywhere else.
installs = get_option('plugin_dir') == ''

shared_module('_native', 'binding/arrays.cpp', 'binding/filters.cpp', 'binding/module.cpp', 'binding/recipes.cpp',
  name_prefix: '', name_suffix: 'abi3.so', dependencies: [kernels_dep, python_dep],
  link_args: private_runtimes + ['-Wl,--version-script=' + meson.current_source_dir() / 'binding/exports.map'],
  install: installs, install_dir: package_dir)

if installs
  install_data('keen/__init__.py', 'keen/__main__.py', 'keen/_native.pyi', 'keen/chain.py', 'keen/feed.py',
    'keen/filters.py', 'keen/frames.py', 'keen/pipeline.py', 'keen/py.typed', 'keen/recipe.py', 'keen/text.py',
    'keen/weights.py',
    install_dir: package_dir)
  install_data('keen/commands/__init__.py', 'keen/commands/advice.py',
    'keen/commands/labelled.py', 'keen/commands/models.py', 'keen/commands/pages.py', 'keen/commands/pictures.py',
    'keen/commands/quality.py', 'keen/commands/review.html', 'keen/commands/review.js', 'keen/commands/review.py',
    'keen/commands/shift.py', 'keen/commands/show.py', 'keen/commands/station.py',
    'keen/commands/teach.py', 'keen/commands/teaching.html',
    'keen/commands/terminal.py',
    install_dir: package_dir / 'commands')
  install_data('keen/commands/video/__init__.py', 'keen/commands/video/anonymise.py', 'keen/commands/video/boxes.py',
    'keen/commands/video/clip.py', 'keen/commands/video/detectors.py', 'keen/commands/video/faces.py',
    'keen/commands/video/photo.py', 'keen/commands/video/sheet.py',
    install_dir: package_dir / 'commands/video')
  install_data('keen/station/__init__.py', 'keen/station/broker.py', 'keen/station/config.py',
    'keen/station/index.py', 'keen/station/jobs.py', 'keen/station/log.py', 'keen/station/metrics.py',
    'keen/station/page.html', 'keen/station/page.js', 'keen/station/page.py', 'keen/station/parts.py',
    'keen/station/service.py', 'keen/station/state.py', 'keen/station/views.py',
    install_dir: package_dir / 'station')
endif

if get_option('wheel')
  message(run_command(python, '../scripts/fetch-models.py', meson.project_build_root(), check: true).stderr())
  if import('fs').is_dir(meson.project_build_root() / 'models')
    install_subdir(meson.project_build_root() / 'models', install_dir: package_dir)
  endif
elif installs
  install_data('command', rename: 'keen', install_dir: get_option('bindir'), install_mode: 'rwxr-xr-x')
  install_data('keen-station@.service', install_dir: 'lib/systemd/system')
endif
