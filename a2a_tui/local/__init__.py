"""What stays on this machine: configuration, and state that no commit holds yet."""
