sources += files(
  'keys.c', 'link.c', 'refusals.c', 'run.c',
)
