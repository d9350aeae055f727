"""Who may ask what of the agents here: keys, approvals and signatures."""
