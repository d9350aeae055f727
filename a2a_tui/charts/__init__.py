"""Charts: read from a Vega-Lite specification, drawn as text, and saved as pictures."""
