cmocka = dependency('cmocka')
support = static_library('support', 'support.c', 'model.c', dependencies: [slipway, cmocka])
foreach name : ['base', 'store', 'spec', 'engine', 'planner', 'addons']
  test(name, executable('test_' + name, 'test_' + name + '.c', link_with: support, dependencies: [slipway, cmocka]))
endforeach
