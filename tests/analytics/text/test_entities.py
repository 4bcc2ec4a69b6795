import polars as pl
import pytest

from analytics.text.entities import (
    extract_cashtags,
    extract_hashtags,
    extract_http_links,
    extract_links,
    extract_mentions,
)


@pytest.mark.parametrize(
    ("extract", "text", "expected"),
    [
        (extract_hashtags, "#flood, (#río2) #橋。＃बाढ़ ✌️#ok", ["flood", "río2", "橋", "बाढ़", "ok"]),
        (extract_hashtags, "bus #42 a#b &#39; example.org/#top #one#two", []),
        (extract_hashtags, "看#雅安地震##祈福#加油 #NBA# ", ["雅安地震", "祈福", "NBA"]),
        (extract_mentions, "RT@ann: @bob_2, and の@cy", ["ann", "bob_2", "cy"]),
        (extract_mentions, "ann@example.org @ann@ @zoë @" + "a" * 21, []),
        (extract_mentions, "@a-b.bsky.team. @bob@b.example,", ["a-b.bsky.team", "bob@b.example"]),
        (extract_mentions, "@ann.org @bob.Come @cy...so", ["ann.org", "bob", "cy"]),
        (extract_cashtags, "$ACME $brk.b. up", ["ACME", "brk.b"]),
        (extract_cashtags, "$5 US$X $TOOLONGNAME $AB1", []),
        (
            extract_links,
            "(https://example.org/a_(b)?c=1). Or example.co.uk!",
            ["https://example.org/a_(b)?c=1", "example.co.uk"],
        ),
        (
            extract_links,
            "橋example.com/a橋 http://t.co/Ab1's",
            ["example.com/a", "http://t.co/Ab1"],
        ),
        (extract_links, "ann.b@example.org notes.txt the end.Then http://-a.org $RBS.CA", []),
        (
            extract_http_links,
            "example.org https://example.org/1, https://t.co/Ab…",
            ["https://example.org/1"],
        ),
        (extract_links, None, None),
    ],
)
def test_extraction_accepts_valid_entities_and_rejects_invalid(extract, text, expected):
    texts = pl.DataFrame({"text": [text]}, {"text": pl.String})
    assert texts.select(extract(pl.col("text")))["text"].to_list() == [expected]
