"""Runs the analyzers on a store: configuration, batching, driver, redaction, alert log."""
