"""From an experiment to stored runs."""
