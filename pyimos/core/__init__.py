"""Errors, files, random streams and other utilities that every layer uses."""
