"""The application: the command line, and the services, output and servers behind it."""
