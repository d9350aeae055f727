"""The forms in which a person sends or answers a task."""
