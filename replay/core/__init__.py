"""Errors, options and statistics that all of `replay` uses."""
