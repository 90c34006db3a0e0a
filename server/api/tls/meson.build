# See shim.h.
tls_shims = []
foreach name : ['ssl', 'crypto']
  tls_shims += shared_library(name, name + '.c', dependencies: openssl, link_args: ['-Wl,--no-as-needed', '-lc'], install: true,
    install_dir: get_option('libdir') / 'slipway')
endforeach
