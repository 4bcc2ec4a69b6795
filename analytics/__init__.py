"""Pure computation on frames. No module here reads a file or the wall clock."""
