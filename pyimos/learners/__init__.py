"""Learners. Actions and outcomes are opaque labels to them, and they import no world."""
