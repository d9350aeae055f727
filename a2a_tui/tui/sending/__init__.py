"""The form that sends a task or an iteration."""
