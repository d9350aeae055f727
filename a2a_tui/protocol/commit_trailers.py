"""Lines that end a commit's message, and say what its signature means."""

CARRIED = "A2A-Carried: not vouched for"
"""We sign it only to say that we brought it."""
COMPACTED = "A2A-Compaction: finished tasks, kept in history"
"""It removes whole finished tasks from the tip, and does nothing else."""
