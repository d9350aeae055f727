"""What answers a task: a package for each kind of agent, and what their handlers share.

`local/agent_kinds.py` lists the kinds, and says how to add one.
"""
