"""Proxmox VE's API, written from its source and its published schema."""
