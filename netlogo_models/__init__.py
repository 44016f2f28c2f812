"""The NetLogo models, installed as `pyimos_bridge.models`."""
