"""Tasks that edit a code repository, each on a branch of its own."""
