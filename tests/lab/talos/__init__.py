"""Talos guests, which boot from what their VM really has and serve the real talosctl."""
