"""The built-in data_analyst, a command agent that works on attached tables with DuckDB."""
