"""The query language, and the rules and activities that select series of posts."""
