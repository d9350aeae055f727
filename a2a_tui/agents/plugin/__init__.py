"""Kinds of agent that other packages provide, through the entry point group `a2a_tui.kinds`."""
