"""Training one batch: through a plugin's hooks, a program's commands or the authors' code."""
