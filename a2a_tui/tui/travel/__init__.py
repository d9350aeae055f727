"""Choose a moment of the past to look at."""
