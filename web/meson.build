dashboard = custom_target('dashboard', output: 'dashboard_files.c', depfile: 'dashboard_files.d',
  command: [find_program('python3'), files('../tools/build_dashboard.py'), meson.current_source_dir(), '@OUTPUT@', '@DEPFILE@'])
