"""What a person can do with a bus. Every front end calls these."""
