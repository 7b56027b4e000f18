# Built by `ninja -C build benchmarks`.
benchmark_dep = dependency('benchmark', include_type: 'system')
bench_lib = static_library('bench-support', 'ratios.cpp', 'cases.cpp', 'vision.cpp',
  dependencies: [kernels_dep, benchmark_dep], build_by_default: false)
bench_dep = declare_dependency(link_with: [bench_lib, pictures_lib], dependencies: [kernels_dep, benchmark_dep])

cpu_peers = [opencv_dep]
opencv_root = get_option('opencv_root')
if opencv_root != ''
  cpu_peers = [declare_dependency(compile_args: ['-isystem', opencv_root / 'include/opencv5'],
                                  link_args: ['-L' + opencv_root / 'lib', '-Wl,-rpath,' + opencv_root / 'lib'])]
  foreach name : ['core', 'imgproc', 'features', 'xobjdetect', 'video']
    cpu_peers += cpp.find_library('opencv_' + name, dirs: opencv_root / 'lib')
  endforeach
endif
ipp_root = get_option('ipp_root')
cpu_peers += declare_dependency(compile_args: '-DKEEN_HAVE_IPP=@0@'.format((ipp_root != '').to_int()))
if ipp_root != ''
  cpu_peers += declare_dependency(sources: 'ipp_routes.cpp', compile_args: ['-idirafter', ipp_root / 'include'])
  foreach name : ['ippcv', 'ippi', 'ipps', 'ippvm', 'ippcore']
    cpu_peers += cpp.find_library(name, dirs: ipp_root / 'lib', static: true)
  endforeach
endif

programs = {'cpu': cpu_peers, 'diffusion': [], 'elements': [pipeline_dep], 'threads': [],
            'inspect': [pipeline_dep]}
if have_cuda
  programs += {'pipelines': [pipeline_dep]}

  npp_root = get_option('npp_root') != '' ? get_option('npp_root') : cuda_root
  npp_dep = [declare_dependency(compile_args: npp_root == '/usr' ? [] : ['-idirafter', npp_root / 'include'])]
  have_npp = true
  foreach name : ['nppc', 'nppial', 'nppif']
    npp_dep += cpp.find_library(name, dirs: [npp_root / 'lib64', npp_root / 'lib'], required: false)
    have_npp = have_npp and npp_dep[-1].found()
  endforeach
  if have_npp
    programs += {'gpu': npp_dep}
  endif
endif

benchmarks = []
foreach name, needs : programs
  benchmarks += executable('bench-' + name, name + '.cpp', dependencies: [bench_dep] + needs, build_by_default: false)
endforeach
alias_target('benchmarks', benchmarks)
