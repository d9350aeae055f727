"""The checkout: a view of the bus, and a drop box for those who use plain git."""
