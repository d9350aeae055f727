"""Whose keys are whose, and whose signature stands behind each file."""
