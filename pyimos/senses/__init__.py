"""Interfaces and registries of sensor devices: eyes and whisker rigs."""
