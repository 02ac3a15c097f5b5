"""The figures of probes and bottlenecks."""
