"""The command line. Its modules defer heavy imports until a command runs."""
