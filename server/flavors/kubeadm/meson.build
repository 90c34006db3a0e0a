sources += files(
  'adopt.c', 'config.c', 'etcd.c', 'node.c', 'overrides.c', 'restore.c', 'rotation.c', 'secrets.c', 'spec.c',
)
