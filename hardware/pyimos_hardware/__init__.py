"""Cameras, mounts, microphones and servos."""
