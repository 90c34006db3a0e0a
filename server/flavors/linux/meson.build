sources += files(
  'access.c', 'config.c', 'image.c', 'node.c', 'overrides.c', 'remote.c', 'spec.c',
)
sources += custom_target(output: 'guest_scripts.c', input: [
    'guest/common.sh', 'guest/configure.sh', 'guest/containerd.toml', 'guest/etcd.sh', 'guest/grow.sh',
    'guest/kubeadm.sh', 'guest/kubernetes.sh', 'guest/node.sh', 'guest/restore.sh', 'guest/rotate.sh',
    'guest/slipway-grow.service',
    'guest/slipway.rules', 'guest/system.sh', 'guest/task.sh',
  ],
  command: [embed, 'guest_scripts', meson.current_source_dir() / 'guest', '@INPUT@'])
