"""Embedded worlds and their maps. They need no Java and no device."""
