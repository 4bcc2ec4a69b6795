"""Selects the post that a surge alert quotes."""

from collections import Counter
from math import sqrt
from typing import Any

import polars as pl
from msgspec import structs

from analytics.api.alerts import CLEARED, Alert
from analytics.api.post import Post
from analytics.core.arrays import IntArray
from analytics.text.sanitizer import sanitize_text

CANDIDATE_COUNT = 50  # the latest posts of the series
MAX_HEADLINE_LENGTH = 140


class EvidenceSelector:
    """For one series. In its methods, `rows` are the series' indices into the batch's `posts`."""

    def __init__(self) -> None:
        self._previous: list[tuple[Any, ...]] = []  # the candidates of earlier batches
        self._open_alerts: dict[str, Alert] = {}  # those that quote a post, by id

    def attach_evidence(self, alert: Alert, posts: pl.DataFrame, rows: IntArray) -> Alert:
        """Add the post that shares the most words with the others. A repost loses a tie."""
        if alert.state == CLEARED:
            raised = self._open_alerts.pop(alert.id, alert)
            return structs.replace(alert, post=raised.post, headline=raised.headline)
        end = int(alert.time.timestamp())
        candidates = [
            (Post(*fields), set(words or ()), is_repost)
            for timestamp, words, is_repost, *fields in self._get_latest(
                posts, rows[rows < posts["timestamp"].search_sorted(end)]
            )
            if timestamp >= end - alert.window and fields[-1]
        ]
        if not candidates:
            return alert
        frequencies = Counter([*words for _, words, _ in candidates])

        def score_candidate(candidate: tuple[Post, set[str], bool]) -> tuple[float, bool]:
            _, words, is_repost = candidate
            overlap = sum(frequencies[word] - 1 for word in words)
            return overlap / sqrt(len(words) or 1), not is_repost

        post = max(candidates, key=score_candidate)[0]
        headline = sanitize_text(post.text)
        if len(headline) > MAX_HEADLINE_LENGTH:
            headline = headline[: MAX_HEADLINE_LENGTH - 1] + "…"
        self._open_alerts[alert.id] = structs.replace(alert, post=post, headline=headline)
        return self._open_alerts[alert.id]

    def add_posts(self, posts: pl.DataFrame, rows: IntArray) -> None:
        if len(rows):
            self._previous = self._get_latest(posts, rows)

    def _get_latest(self, posts: pl.DataFrame, rows: IntArray) -> list[tuple[Any, ...]]:
        columns = ["timestamp", "words", "repost", *Post.__struct_fields__]
        latest = posts[columns][rows[-CANDIDATE_COUNT:]].rows()
        return (self._previous + latest)[-CANDIDATE_COUNT:]
