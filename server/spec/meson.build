sources = files(
  'check.c', 'compare.c', 'describe.c', 'expansion.c', 'grammar.c', 'hardware.c', 'keys.c', 'nodes.c', 'parse.c', 'problems.c', 'scalars.c', 'values.c',
)
