"""Starting NetLogo from Python, in process or as a subprocess."""
