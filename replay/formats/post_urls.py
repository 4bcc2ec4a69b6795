"""The web address of a post, derived from its id, so that it also works for exported tables."""

import re

from analytics.api.post import Post
from analytics.core.times import DAY

# A tweet's id holds its creation time, in milliseconds since this epoch, above 22 other bits.
SNOWFLAKE_EPOCH_MILLISECONDS, SNOWFLAKE_TIME_SHIFT = 1_288_834_974_657, 22

_URL_TEMPLATES = {
    r"(?:at://)?(did:[\w:.-]+)/(?:app\.bsky\.feed\.post/)?([\w.~-]+)": (
        r"https://bsky.app/profile/\1/post/\2"
    ),
    r"t3_([a-z0-9]+)": r"https://www.reddit.com/comments/\1",
    r"https://[\w.-]+/[\w/@.-]+": r"\g<0>",  # ActivityPub
}


def get_post_url(post: Post) -> str | None:
    for pattern, template in _URL_TEMPLATES.items():
        if match := re.fullmatch(pattern, post.id, re.ASCII):
            return match.expand(template)
    if re.fullmatch(r"[0-9]{15,19}", post.id):
        milliseconds = (int(post.id) >> SNOWFLAKE_TIME_SHIFT) + SNOWFLAKE_EPOCH_MILLISECONDS
        if abs(milliseconds / 1000 - post.time.timestamp()) < DAY:  # allows for a wrong time zone
            return f"https://x.com/i/status/{post.id}"
    return None
