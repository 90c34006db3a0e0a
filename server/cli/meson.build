sources = files(
  'adopt.c', 'appliance.c', 'autopilot.c', 'checkups.c', 'cli.c', 'client.c', 'clusters.c', 'commands.c', 'console.c', 'definition.c',
  'follow.c', 'help.c', 'hosts.c', 'jobs.c', 'limits.c', 'login.c', 'offline.c', 'people.c', 'plans.c', 'recovery.c',
  'restoration.c', 'secrets.c', 'serve.c', 'sites.c', 'supervisor.c', 'terminal.c', 'unlock.c', 'welcome.c',
)
