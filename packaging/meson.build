data = get_option('datadir')
custom_target(output: 'slipway.1', command: [program, 'help', '--man'], capture: true, install: true,
  install_dir: get_option('mandir') / 'man1')
install_data('completions/slipway.bash', rename: 'slipway', install_dir: data / 'bash-completion/completions')
install_data('completions/_slipway', install_dir: data / 'zsh/vendor-completions')
install_data('completions/slipway.fish', install_dir: data / 'fish/vendor_completions.d')
configure_file(input: 'slipway.service.in', output: 'slipway.service',
  configuration: {'bindir': get_option('prefix') / get_option('bindir')}, install_dir: 'lib/systemd/system')
install_data('slipway.sysusers', rename: 'slipway.conf', install_dir: 'lib/sysusers.d')
install_data('install-on-proxmox.sh', install_dir: data / 'slipway')
