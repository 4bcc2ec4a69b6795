"""The analyzer protocol and its result types."""
