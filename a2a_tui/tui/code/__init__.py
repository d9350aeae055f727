"""The branches of coding tasks."""
