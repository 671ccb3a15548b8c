"""A real Gitea."""
