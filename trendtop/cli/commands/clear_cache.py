"""`trendtop clear-cache`."""

from analytics.text.sanitizer import sanitize_text
lazy from replay.store.cache import clear_cache, get_cache_directory


def run_clear_cache() -> None:
    """Delete the cached copies of recordings, except those in use."""
    print(f"Freed {clear_cache() / 1e6:,.0f} MB in {sanitize_text(str(get_cache_directory()))}")
