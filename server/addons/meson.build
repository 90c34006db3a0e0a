catalog = custom_target(output: 'addon_catalog.c', depfile: 'addon_catalog.c.d',
  command: [embed, 'addon_catalog', meson.current_source_dir() / 'catalog'])
sources = files(
  'catalog.c', 'credentials.c', 'edits.c', 'gpus.c', 'linstor.c', 'longhorn.c', 'network.c', 'objects.c', 'observe.c', 'prepare.c',
  'replicas.c', 'resolve.c', 'steps.c', 'take_over.c', 'storage.c', 'summary.c', 'thin_pool.c', 'values.c',
)
sources += [catalog]
