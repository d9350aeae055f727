"""A task's life, with each rule written once: submit, readiness, claim, publish and cancel."""
