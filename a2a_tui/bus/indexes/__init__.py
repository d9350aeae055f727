"""Caches of what git holds, each kept up to date from tree differences."""
