"""A terminal console and worker for a task bus that lives in a git repository."""

__version__ = "0.2.0"
