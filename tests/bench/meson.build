executable('fill', 'fill.c', dependencies: slipway, build_by_default: get_option('tests'))
