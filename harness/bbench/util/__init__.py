"""Small parts that know nothing of parsers."""
