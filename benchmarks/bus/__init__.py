"""What a task costs, beside a bare push, a plain-git loop and a peer."""
