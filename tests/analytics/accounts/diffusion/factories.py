import polars as pl

from analytics.accounts.diffusion.predictor import DiffusionPredictor
from analytics.accounts.follow_graph import build_follow_graph
from analytics.core.schema import conform_to_schema
from analytics.core.times import HOUR, to_datetime
from analytics.text.entities import extract_http_links

START_TIMESTAMP = 1_700_000_000


def make_posts(rows, **columns):
    """Build posts from (seconds after `START_TIMESTAMP`, author, text) rows."""
    text = pl.col("text")
    frame = pl.DataFrame(rows, {"offset": int, "author": str, "text": str}, orient="row")
    frame = frame.with_row_index("id").with_columns(
        time=to_datetime(pl.col("offset") + START_TIMESTAMP),
        links=extract_http_links(text),
        repost=text.str.contains("^RT "),
    )
    return conform_to_schema(frame.with_columns(**columns).sort("offset", "id")).lazy()


def make_predictor(rows, follows=None, **columns):
    posts = make_posts(rows, **columns)
    if follows is not None:
        follows = pl.DataFrame(follows, {"follower": str, "followee": str}, orient="row")
    return DiffusionPredictor(posts, build_follow_graph(posts, follows), quick=True)


def make_link(path):
    return f"https://example.org/{path}"


def make_group_rows(make_text=make_link):
    """Return rows in which accounts a0 to a3 share the even items, and b0 to b3 the odd items."""
    return [
        (item * HOUR + 97 * rank + item, f"{'ab'[item % 2]}{rank}", make_text(item))
        for item in range(40)
        for rank in range(4)
    ]
