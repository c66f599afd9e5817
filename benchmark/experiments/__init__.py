"""The Protocol, and the TOML files that it is resolved from."""
