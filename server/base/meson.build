sources = files(
  'archive.c', 'arena.c', 'budget.c', 'cache.c', 'clock.c', 'codec.c', 'command.c', 'diff.c', 'error.c', 'file.c', 'json.c',
  'keyed.c', 'pattern.c', 'quantity.c', 'search.c', 'text.c', 'threads.c', 'yaml_read.c', 'yaml_write.c',
)
