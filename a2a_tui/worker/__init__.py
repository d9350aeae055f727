"""The loop that claims tasks, runs their handlers and publishes the results."""
