"""Converts paths to UTF-8 bytes: directories, archives, compression and encodings."""
