"""NetLogo as an engine for `pyimos.run` and as a runner for sweeps."""
