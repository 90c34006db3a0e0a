"""Kubernetes: the real control-plane programs, with modelled etcd membership and kubelets."""
