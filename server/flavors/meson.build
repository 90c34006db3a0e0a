sources = files(
  'drivers.c',
  'flavors.c',
  'rotation.c',
  'secret_uses.c',
  'secret_values.c',
  'seed.c',
  'settings.c',
)
subdir('kubeadm')
subdir('linux')
subdir('talos')
