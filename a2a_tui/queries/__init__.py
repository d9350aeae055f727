"""Read what this clone knows of its tasks and agents."""
