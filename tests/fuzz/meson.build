parsers = static_library('parsers', 'parsers.c', 'main.c', dependencies: slipway, build_by_default: false)
if cc.get_id() == 'clang'
  executable('fuzz', link_whole: parsers, link_args: '-fsanitize=fuzzer', dependencies: slipway, build_by_default: false)
endif
