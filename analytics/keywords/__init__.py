"""Expands seed keywords into the vocabulary of an activity (Grinberg et al. 2013)."""
