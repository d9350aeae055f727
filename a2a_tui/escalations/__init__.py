"""Everything that needs a person. It is derived from the bus, so every clone sees the same."""
