"""Caches of what git stores, each kept up to date from tree differences."""
