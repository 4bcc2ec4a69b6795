"""Tokenization, entity extraction, sanitization and pseudonymization of post text."""
