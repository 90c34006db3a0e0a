sources = files(
  'addons.c', 'api_move.c', 'allocate.c', 'apply.c', 'build.c', 'checks.c', 'cordon.c', 'definition.c', 'describe.c', 'destroy.c',
  'firewall.c', 'grants.c', 'ha.c', 'host_drain.c', 'host_loss.c', 'hosts.c', 'moves.c', 'rebalance.c', 'zones.c', 'labels.c', 'ledger.c', 'limits.c', 'losses.c', 'node_actions.c', 'plan.c',
  'power.c', 'quorum.c', 'renames.c', 'renew.c', 'restart.c', 'restore.c', 'returned.c', 'roll.c', 'rollback.c', 'rotate.c', 'route.c', 'runbook.c',
  'scheduling.c', 'settings.c', 'snapshot.c', 'storage.c', 'strays.c', 'update.c', 'upgrade.c', 'upkeep.c', 'verify.c',
  'volumes.c',
)
