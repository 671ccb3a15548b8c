"""A stand-in for GitHub Enterprise Server."""
