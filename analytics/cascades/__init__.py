"""Cascades: trees of reposts, replies and quotes, with forecasts of their size and shape."""
