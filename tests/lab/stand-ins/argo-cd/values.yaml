crds: {keep: true}
server: {service: {type: ClusterIP}}
