"""Vega-Lite specifications that carry their own aggregated data."""
