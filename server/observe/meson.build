sources = files(
  'access.c', 'adopt.c', 'certificates.c', 'changes.c', 'configuration_diffs.c', 'document_diffs.c', 'etcd.c', 'export.c', 'health.c', 'lost_hosts.c', 'releases.c',
  'residents.c', 'snapshots.c', 'status.c', 'strays.c', 'tenants.c', 'world.c',
)
