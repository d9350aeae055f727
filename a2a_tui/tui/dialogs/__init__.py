"""Small screens that sit above the others."""
