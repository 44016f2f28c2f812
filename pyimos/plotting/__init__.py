"""Matplotlib plots and animations of traces and learners."""
