"""Keys and pins, and whether an agent here takes a task unasked."""
