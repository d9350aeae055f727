"""Git: local objects through pygit2, and all transport through the git executable."""
