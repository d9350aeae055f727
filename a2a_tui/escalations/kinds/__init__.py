"""One module for each kind of escalation: how it is found, shown and decided."""
