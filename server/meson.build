# A layer may use only those before it. Each folder lists its own `sources`.
layers = [
  'base', 'crypto', 'net', 'spec', 'model', 'store', 'jobs', 'clients', 'machines', 'flavors', 'addons', 'planner',
  'autopilot', 'observe', 'steps', 'policy', 'service', 'control', 'api', 'cli',
]

folders = {}
foreach name : layers
  subdir(name)
  folders += {name: sources}
endforeach

above = []
objects = []
foreach name, sources : folders
  layer = static_library(name + '-layer', sources, include_directories: headers, dependencies: libraries)
  if get_option('tests')
    # Linked whole with only the layers above, so a call downwards is an undefined symbol.
    shared_library(name + '-alone', link_whole: layer, link_with: above + tls_shims, dependencies: libraries)
  endif
  # The dashboard is embedded here, so all that comes before can be compiled while its packages are installed.
  if name == 'api'
    alias_target('before-dashboard', above)
  endif
  above = [layer] + above
  objects += layer.extract_all_objects(recursive: false)
endforeach

if get_option('tests')
  custom_target('purity', input: objects, output: 'pure', build_by_default: true,
    command: [find_program('python3'), files('../tools/purity.py'), '@OUTPUT@', '@INPUT@'])
endif

slipway = declare_dependency(link_with: above + tls_shims, include_directories: headers, dependencies: libraries)
