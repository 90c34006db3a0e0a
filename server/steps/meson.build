sources = files(
  'access.c', 'addons.c', 'api_move.c', 'cluster.c', 'drain.c', 'etcd.c', 'hosts.c', 'maintenance.c', 'node.c', 'probes.c', 'restore.c', 'rotation.c',
  'snapshots.c', 'table.c', 'upgrade.c', 'verify.c', 'volumes.c',
)
