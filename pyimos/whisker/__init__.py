"""Whisker sparse coding (Hafner et al. 2004), texture classification and touch."""
