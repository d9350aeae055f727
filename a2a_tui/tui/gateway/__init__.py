"""Start, see and stop A2A gateways."""
