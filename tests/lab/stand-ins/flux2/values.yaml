installCRDs: true
crds: {annotations: {}}
