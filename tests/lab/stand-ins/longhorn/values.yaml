persistence: {defaultClass: true, defaultClassReplicaCount: 3}
defaultSettings: {}
