"""Numerical analysis of traces: criteria, habits, strategies and learning curves."""
