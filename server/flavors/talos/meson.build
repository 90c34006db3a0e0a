sources += files(
  'adopt.c', 'adopt_patches.c', 'config.c', 'edits.c', 'image.c', 'json_patch.c', 'node.c', 'patches.c', 'reboot.c', 'rotation.c', 'secrets.c', 'spec.c',
  'tpm.c', 'upgrade.c', 'volumes.c',
)
