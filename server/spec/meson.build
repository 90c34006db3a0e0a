sources = files(
  'autopilot.c', 'check.c', 'compare.c', 'describe.c', 'expansion.c', 'grammar.c', 'hardware.c', 'keys.c', 'network.c',
  'network_check.c', 'nodes.c', 'overlays.c', 'parse.c', 'problems.c', 'scalars.c', 'texts.c', 'trust.c', 'values.c',
)
