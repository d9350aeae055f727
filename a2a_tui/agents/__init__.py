"""What answers a task. Every agent is a process that follows the command contract."""
