sources = files(
  'approval.c', 'autopilot.c', 'changes.c', 'channel.c', 'disruption.c', 'document_diff.c', 'graph.c', 'job.c', 'kubernetes.c', 'ledger.c', 'limits.c',
  'lost_hosts.c', 'mark.c', 'operation.c', 'proxmox.c', 'resources.c', 'retries.c', 'rights.c', 'rotation.c', 'runbooks.c', 'site.c', 'snapshot.c',
  'status.c', 'steps.c',
)
