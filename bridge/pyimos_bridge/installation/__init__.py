"""Finding NetLogo and Java, and installing the extension."""
