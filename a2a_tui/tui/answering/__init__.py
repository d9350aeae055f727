"""The form in which a person answers a task or a question."""
