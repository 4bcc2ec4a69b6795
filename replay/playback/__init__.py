"""Interactive playback: the analysis process, its snapshot log, and a cursor for each viewer."""
