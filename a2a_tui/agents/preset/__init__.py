"""Coding assistants, run through their own command lines."""
