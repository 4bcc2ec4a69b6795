"""Readers for the input files that are not posts: counts, follows, word lists and others."""
