"""Names the account whose words a headline quotes."""

import re
from itertools import batched

from analytics.api.post import Post
from analytics.text.sanitizer import sanitize_text

# The group holds the last name of a chain such as "RT @second: RT @first: ".
_REPOST_PREFIX = re.compile(r"(?:RT(?: @([\w.@-]*\w)| ?(?=:)):? *)+")
_QUOTATION = re.compile(r"\bQT @([\w.@-]*\w)")  # followed by the quoted post's text


def format_attribution(post: Post, headline: str) -> str:
    """Return "@name" of the account that wrote `headline` in `post`; "" if it is unknown."""
    repost = _REPOST_PREFIX.match(post.text)
    author = repost[1] if repost else post.author
    words = set(re.findall(r"\w+", headline))
    own_text, *quotations = _QUOTATION.split(post.text)
    sections = [(author, own_text), *batched(quotations, 2, strict=True)]
    author, _ = max(sections, key=lambda s: len(words.intersection(re.findall(r"\w+", s[1]))))
    return f"@{sanitize_text(author)}" if author else ""
