sources += files(
  'charts.c', 'helm.c', 'index.c',
)
