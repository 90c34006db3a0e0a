migrations = custom_target(output: 'store_migrations.c', input: ['../db/001-initial.sql', '../db/002-outbox.sql'],
  command: [embed, 'store_migrations', meson.project_source_root() / 'db', '@INPUT@'])
catalog = custom_target(output: 'addon_catalog.c', input: [
    'addons/catalog/argocd.yaml', 'addons/catalog/cert-manager.yaml', 'addons/catalog/cilium.yaml',
    'addons/catalog/longhorn.yaml', 'addons/catalog/metrics-server.yaml', 'addons/catalog/piraeus.yaml',
    'addons/catalog/proxmox-ccm.yaml', 'addons/catalog/proxmox-csi.yaml',
  ],
  command: [embed, 'addon_catalog', meson.current_source_dir() / 'addons/catalog', '@INPUT@'])
scripts = custom_target(output: 'guest_scripts.c', input: [
    'flavors/linux/guest/common.sh', 'flavors/linux/guest/configure.sh', 'flavors/linux/guest/containerd.toml',
    'flavors/linux/guest/etcd.sh', 'flavors/linux/guest/grow.sh', 'flavors/linux/guest/kubeadm.sh',
    'flavors/linux/guest/kubernetes.sh', 'flavors/linux/guest/node.sh', 'flavors/linux/guest/slipway-grow.service',
    'flavors/linux/guest/slipway.rules', 'flavors/linux/guest/system.sh', 'flavors/linux/guest/task.sh',
  ],
  command: [embed, 'guest_scripts', meson.current_source_dir() / 'flavors/linux/guest', '@INPUT@'])
schemas = custom_target(output: 'api_schemas.c', input: ['api/schemas.yaml'],
  command: [embed, 'api_schemas', meson.current_source_dir() / 'api', '@INPUT@'])

subdir('api/tls')

# A layer may use only those above it.
layers = {
  'base': [
    'base/address.c', 'base/archive.c', 'base/arena.c', 'base/command.c', 'base/crypto.c', 'base/diff.c',
    'base/error.c', 'base/event_stream.c', 'base/file.c', 'base/http.c', 'base/json.c', 'base/jwt.c', 'base/mail.c',
    'base/parallel.c',
    'base/pattern.c', 'base/pki.c', 'base/probe.c', 'base/quantity.c', 'base/shelf.c', 'base/stream.c', 'base/text.c', 'base/totp.c',
    'base/yaml_read.c', 'base/yaml_write.c',
  ],
  'store': [
    'store/audit.c', 'store/backup.c', 'store/clusters.c', 'store/credentials.c', 'store/events.c', 'store/jobs.c',
    'store/keys.c', 'store/ledger.c', 'store/open.c', 'store/outbox.c', 'store/plans.c', 'store/revisions.c',
    'store/secrets.c', 'store/settings.c', 'store/sites.c', 'store/snapshots.c', 'store/sql.c', 'store/users.c',
    migrations,
  ],
  'spec': [
    'spec/check.c', 'spec/describe.c', 'spec/grammar.c', 'spec/keys.c', 'spec/nodes.c', 'spec/parse.c',
    'spec/problems.c', 'spec/scalars.c', 'spec/values.c',
  ],
  'plan': [
    'plan/changes.c', 'plan/graph.c',
  ],
  'jobs': [
    'jobs/engine.c', 'jobs/record.c', 'jobs/schedule.c', 'jobs/step.c',
  ],
  'clients': [
    'clients/helm/helm.c', 'clients/kube/client.c', 'clients/oidc/oidc.c', 'clients/proxmox/client.c',
    'clients/proxmox/properties.c', 'clients/proxmox/setup.c', 'clients/proxmox/tasks.c', 'clients/s3/s3.c',
    'clients/ssh/keys.c', 'clients/ssh/session.c', 'clients/talos/grpc.c', 'clients/talos/snapshots.c',
    'clients/talos/status.c', 'clients/talos/talosctl.c', 'clients/tools.c',
  ],
  'machines': [
    'machines/compare.c', 'machines/conformance.c', 'machines/devices.c', 'machines/files.c', 'machines/firewall.c',
    'machines/locate.c', 'machines/place.c', 'machines/pools.c', 'machines/privileges.c', 'machines/scope.c',
    'machines/settings.c', 'machines/site.c', 'machines/steps.c', 'machines/templates.c',
  ],
  'flavors': [
    'flavors/flavors.c', 'flavors/kubeadm/adopt.c', 'flavors/kubeadm/config.c', 'flavors/kubeadm/etcd.c',
    'flavors/kubeadm/node.c', 'flavors/kubeadm/secrets.c', 'flavors/kubeadm/spec.c', 'flavors/linux/access.c',
    'flavors/linux/config.c', 'flavors/linux/image.c', 'flavors/linux/node.c', 'flavors/linux/remote.c',
    'flavors/linux/spec.c', 'flavors/seed.c', 'flavors/settings.c', 'flavors/talos/adopt.c', 'flavors/talos/config.c',
    'flavors/talos/edits.c', 'flavors/talos/image.c', 'flavors/talos/node.c', 'flavors/talos/secrets.c',
    'flavors/talos/spec.c', 'flavors/talos/upgrade.c', scripts,
  ],
  'addons': [
    'addons/catalog.c', 'addons/credentials.c', 'addons/objects.c', 'addons/observe.c', 'addons/prepare.c',
    'addons/resolve.c', 'addons/steps.c', 'addons/storage.c', catalog,
  ],
  'cluster': [
    'cluster/access.c', 'cluster/addons.c', 'cluster/adopt.c', 'cluster/allocate.c', 'cluster/apply.c',
    'cluster/build.c', 'cluster/catalog.c', 'cluster/certificates.c', 'cluster/checks.c', 'cluster/describe.c',
    'cluster/drain.c', 'cluster/etcd.c', 'cluster/fates.c', 'cluster/firewall.c', 'cluster/labels.c',
    'cluster/logins.c', 'cluster/maintenance.c', 'cluster/observe.c', 'cluster/operations.c', 'cluster/personal.c',
    'cluster/plan.c', 'cluster/probes.c', 'cluster/releases.c', 'cluster/restore.c', 'cluster/route.c',
    'cluster/runbook.c', 'cluster/snapshots.c', 'cluster/status.c', 'cluster/steps_addons.c',
    'cluster/steps_cluster.c', 'cluster/steps_node.c', 'cluster/steps_upgrade.c', 'cluster/upgrade.c',
    'cluster/upkeep.c', 'cluster/verify.c',
  ],
  'app': [
    'app/access.c', 'app/agenda.c', 'app/app.c', 'app/approvals.c', 'app/audit.c', 'app/backups.c', 'app/clusters.c',
    'app/courier.c', 'app/doctor.c', 'app/draft.c', 'app/estimates.c', 'app/jobs.c', 'app/metrics.c', 'app/monitor.c',
    'app/nodes.c', 'app/notify.c', 'app/offers.c', 'app/oidc.c', 'app/plans.c', 'app/recovery.c', 'app/secrets.c',
    'app/settings.c', 'app/sign_in.c', 'app/sites.c', 'app/throttle.c', 'app/tokens.c', 'app/totp.c', 'app/users.c',
  ],
  'api': [
    'api/dashboard.c', 'api/dispatch.c', 'api/events.c', 'api/kept.c', 'api/openapi.c', 'api/queue.c', 'api/rate.c',
    'api/respond.c', 'api/routes.c', 'api/schema.c', 'api/server.c', schemas, dashboard,
  ],
  'cli': [
    'cli/appliance.c', 'cli/checkups.c', 'cli/cli.c', 'cli/client.c', 'cli/clusters.c', 'cli/commands.c',
    'cli/console.c', 'cli/follow.c', 'cli/help.c', 'cli/jobs.c', 'cli/login.c', 'cli/offline.c', 'cli/people.c',
    'cli/plans.c', 'cli/recovery.c', 'cli/secrets.c', 'cli/serve.c', 'cli/sites.c', 'cli/supervisor.c',
    'cli/terminal.c', 'cli/unlock.c', 'cli/welcome.c',
  ],
}

above = []
foreach name, sources : layers
  layer = static_library(name, sources, include_directories: headers, dependencies: libraries)
  if get_option('tests')
    # Linked whole with only the layers above, so a call downwards is an undefined symbol.
    shared_library(name + '-alone', link_whole: layer, link_with: above + tls_shims, dependencies: libraries)
  endif
  above = [layer] + above
endforeach

slipway = declare_dependency(link_with: above + tls_shims, include_directories: headers, dependencies: libraries)
