"""Stand-ins for the add-ons' programs. They know a pod by its image, and so serve real charts too."""
