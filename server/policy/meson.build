sources = files(
  'approval.c',
  'autopilot.c',
  'roles.c',
  'start.c',
)
