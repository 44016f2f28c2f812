"""The Python side of the extension's protocol."""
