"""Studies that measure and evaluate the claims of the three papers."""
