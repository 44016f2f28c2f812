"""Agents that know nothing about their world and learn it by acting."""

import lazy_loader

# The public names are in __init__.pyi. Each loads on first use, so that start-up stays quick.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
