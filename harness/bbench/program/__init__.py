"""Any program as a parser: a TOML file gives its commands, and they exchange text and bracketed trees."""
