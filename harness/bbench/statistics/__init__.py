"""From records to means, tests and verdicts."""
