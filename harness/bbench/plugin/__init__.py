"""What a plugin is: its types and hooks, and how it is found, loaded and called."""
