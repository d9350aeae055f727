"""Forward tasks to a standard A2A agent."""
