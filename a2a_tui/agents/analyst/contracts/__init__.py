"""Tables checked against a Frictionless Table Schema."""
