"""The report: one HTML page that works offline, and figures and tables for a paper."""
