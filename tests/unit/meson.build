cmocka = dependency('cmocka')
support = static_library('support', 'support.c', 'model.c', 'flight.c', dependencies: [slipway, cmocka])
foreach name : ['base', 'store', 'spec', 'model', 'engine', 'machines', 'planner', 'policy', 'talos', 'linux', 'addons', 'fuzzed',
                'sharing', 'limits', 'strays', 'records', 'hardware', 'networks', 'patches', 'hosts', 'autopilot', 'year',
                'review', 'http']
  test(name, executable('test_' + name, 'test_' + name + '.c', link_with: [support, parsers], dependencies: [slipway, cmocka]),
    workdir: meson.project_source_root())
endforeach
