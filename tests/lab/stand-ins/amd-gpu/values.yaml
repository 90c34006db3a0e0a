node_selector_enabled: false
node_selector: {feature.node.kubernetes.io/pci-0300_1002.present: "true", kubernetes.io/arch: amd64}
tolerations: []
