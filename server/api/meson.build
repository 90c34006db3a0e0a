subdir('tls')
schemas = custom_target(output: 'api_schemas.c', input: ['schemas.yaml'],
  command: [embed, 'api_schemas', meson.current_source_dir(), '@INPUT@'])
sources = files(
  'answer_cache.c', 'body.c', 'dashboard.c', 'dispatch.c', 'events.c', 'openapi.c', 'queue.c', 'rate.c', 'respond.c', 'routes.c',
  'schema.c', 'seats.c', 'server.c',
)
sources += [schemas, dashboard]
