"""Our run-time changes to the authors' code: one folder for each parser, one file for each change."""
