"""A scripted model that speaks just enough of two providers' APIs for their CLIs."""
