project('slipway', 'c', version: '0.2.0', meson_version: '>=1.0',
  default_options: ['c_std=c17', 'warning_level=2', 'buildtype=debugoptimized', 'b_pie=true'])

cc = meson.get_compiler('c')
add_project_arguments('-D_GNU_SOURCE', '-DSLIPWAY_VERSION="@0@"'.format(meson.project_version()),
  '-Wshadow', '-Wvla', '-Wmissing-prototypes', '-Wformat-security', '-fstack-protector-strong',
  '-ffunction-sections', '-fdata-sections', language: 'c')
add_project_link_arguments('-Wl,-z,relro,-z,now', language: 'c')
if get_option('b_sanitize') != 'none'
  add_project_arguments('-fno-sanitize-recover=all', language: 'c')
elif get_option('optimization') != '0'
  add_project_arguments('-D_FORTIFY_SOURCE=2', language: 'c')
endif

headers = include_directories('include')
openssl = dependency('openssl', version: '>=3.0')
libraries = [
  openssl, dependency('threads'), dependency('jansson', version: '>=2.14'), dependency('libcurl', version: '>=7.85'),
  dependency('sqlite3', version: '>=3.37'), dependency('yaml-0.1'), dependency('libarchive'), dependency('libargon2'),
  dependency('zlib'), dependency('libssh2', version: '>=1.10'), cc.find_library('civetweb'),
]
embed = [find_program('python3'), files('tools/embed.py'), '@OUTPUT@']

subdir('web')
subdir('server')

# Debian's compiler makes a PIE unless it is told not to.
program = executable('slipway', 'server/main.c', dependencies: slipway, install: true,
  link_args: get_option('b_pie') ? [] : ['-no-pie'],
  install_rpath: '$ORIGIN/..' / get_option('libdir') / 'slipway')

subdir('packaging')
subdir('tests/bench')
subdir('tests/fuzz')
subdir('tests/slow')

if get_option('tests')
  subdir('tests/unit')
endif
