"""Confine a process to the files, hosts and memory that a policy gives it."""
