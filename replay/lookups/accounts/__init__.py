"""Account lookups for the TUI. Each reads only the posts before its `timestamp` argument."""
