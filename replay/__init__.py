"""The path from input files to snapshots, and their playback."""
