"""An agent of the bus, presented as a standard A2A server."""
