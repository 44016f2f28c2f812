"""Running learners in worlds: single lives, experimental protocols and conformance checks."""
