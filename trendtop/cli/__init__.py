"""The command line: options, commands, and the wiring of the other packages."""
