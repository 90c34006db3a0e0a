scripts = custom_target(output: 'completion_scripts.c', depfile: 'completion_scripts.c.d',
  command: [embed, 'completion_scripts', meson.project_source_root() / 'packaging/completions'])
sources = files(
  'adopt.c', 'appliance.c', 'autopilot.c', 'changes.c', 'checkups.c', 'cli.c', 'client.c', 'client_configs.c', 'clusters.c',
  'commands.c', 'completions.c', 'console.c', 'definition.c', 'exec_plugin.c', 'follow.c', 'help.c', 'hosts.c', 'init.c', 'jobs.c', 'limits.c',
  'login.c', 'markdown.c', 'nodes.c', 'offline.c', 'people.c', 'plans.c', 'progress.c', 'recovery.c', 'reference.c',
  'restoration.c', 'secrets.c', 'serve.c', 'settings.c', 'sites.c', 'supervisor.c', 'tables.c', 'terminal.c', 'unlock.c',
  'welcome.c',
)
sources += [scripts]
