sources = files(
  'autopilots.c',
  'monitor.c',
  'outbox.c',
  'schedules.c',
  'start.c',
)
