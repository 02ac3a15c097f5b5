"""From a spec to sentences, and whether those have a direction."""
