"""The agents of the bus, their live logs, and the workers that run them here."""
