# Lets Prometheus read etcd's metrics. Only control-plane nodes get this.
cluster:
  etcd:
    extraArgs:
      listen-metrics-urls: http://0.0.0.0:2381
