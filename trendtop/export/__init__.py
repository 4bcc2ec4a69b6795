"""Machine-readable output: JSON, JSON Lines, CSV and output files."""
