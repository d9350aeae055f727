"""Set up and look after a bus, its agents, its workers and its code branches."""
