"""Where a person decides what the bus cannot."""
