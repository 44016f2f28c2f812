"""Recording, reading and writing traces, which have one row per step of a life."""
