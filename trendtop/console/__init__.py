"""Prints results as tables, and progress and messages on standard error."""
