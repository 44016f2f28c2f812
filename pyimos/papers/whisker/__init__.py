"""Studies of Hafner et al. (2004)."""
