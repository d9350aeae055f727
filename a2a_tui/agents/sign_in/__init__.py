"""What an assistant needs in the sandbox: its hosts, and a private home with its sign-in."""
