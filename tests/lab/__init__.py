"""A small data centre on loopback: Proxmox, Talos guests and real Kubernetes. See docs/lab.md."""
