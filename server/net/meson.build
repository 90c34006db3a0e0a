sources = files(
  'address.c', 'event_stream.c', 'http.c', 'local.c', 'mail.c', 'probe.c',
)
