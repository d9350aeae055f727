"""What a person is told of, and the commands and URLs through which they are told."""
