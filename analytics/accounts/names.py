"""Account name normalization. Separate from `follow_graph`, so that readers need not load SciPy."""

import polars as pl


def normalize_name(name: pl.Expr) -> pl.Expr:
    """Strip whitespace and a leading "@", and convert to lower case. An empty name becomes null."""
    return name.str.strip_chars().str.strip_prefix("@").str.to_lowercase().replace("", None)
