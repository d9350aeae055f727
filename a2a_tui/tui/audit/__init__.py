"""The audit's findings."""
