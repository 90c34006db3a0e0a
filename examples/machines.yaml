name: machines
site: lab
os: {flavor: linux, image: debian-13, packages: [htop]}
network:
  bridge: vmbr0
  subnet: 127.10.2.0/24
  gateway: 127.10.2.1
  nodeRange: 127.10.2.11-127.10.2.99
ssh:
  user: ada
  port: 2222 # the lab's; leave it out elsewhere
  authorizedKeys: [ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIExampleExampleExampleExampleExampleExampleX ada@laptop]
defaults: {cores: 2, memory: 2GiB, disk: 10GiB, storage: local-lvm}
pools:
  web: {count: 3, packages: [nginx]}
  db: {count: 1, dataDisks: [{name: data, size: 50GiB, mount: true}]}
