"""Probes and their control tasks (Hewitt and Liang 2019)."""
