"""What this clone knows of its tasks. Nothing here talks to the remote."""
