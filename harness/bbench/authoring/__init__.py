"""For the authors of plugins: `bbench plugin new` and `bbench plugin check`."""
