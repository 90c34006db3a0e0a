apiVersion: v2
name: cilium
version: 1.19.6
description: A stand-in with Cilium's workload names, and the values that decide whether it starts on Talos.
