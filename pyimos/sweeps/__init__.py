"""Parameter sweeps: many lives, run in parallel and stored as they finish."""
