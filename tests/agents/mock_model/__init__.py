"""A scripted model that speaks just enough of three providers' APIs for their CLIs."""
