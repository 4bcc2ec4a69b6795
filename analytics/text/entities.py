"""Extracts hashtags, mentions, cashtags and links, by the rules of Twitter's twitter-text.

Each `extract_*` maps a text to a list, in order, without the leading #, @ or $. Polars' regex
engine has no lookaround, so a first pattern captures candidates with any invalidating neighbors,
and a second keeps those that have none.
"""

import polars as pl

MAX_TOP_ENTITIES = 10

type EntityCounts = dict[str, dict[str, int]]  # post counts by kind and entity, descending

# Letters, marks, digits, and the joiners and punctuation that some scripts put inside words.
_TAG_CHARS = r"\pL\pM\p{Nd}_\u200c\u200d\ua67e\u05be\u05f3\u05f4\uff5e\u301c\u309b\u309c\u30a0\u30fb\u3003\u0f0b\u0f0c\u00b7"  # noqa: E501

# Weibo encloses a hashtag in two signs, and needs no space around it.
TOPIC_TAG = r"#[\w·]*\p{Han}[\w·]*#"

_LATIN = r"a-z0-9\u00c0-\u00d6\u00d8-\u00f6\u00f8-\u024f\u1e00-\u1eff"
_HOST_CHAR = r"[^\s[:punct:][:cntrl:]\u2000-\u206f]"
_PATH_CHAR = rf"[{_LATIN}\u0400-\u04ff!*';:=+,.$/%#\[\]\-\u2013_~@|&]"
_BRACKETED = rf"\({_PATH_CHAR}+\)"
_PATH = rf"/(?:(?:{_PATH_CHAR}|{_BRACKETED})*(?:[{_LATIN}\u0400-\u04ff=_#/+\-]|{_BRACKETED}))?"
_QUERY = r"\?[a-z0-9!?*'@();:&=+$/%#\[\]\-_.,~|]*[a-z0-9\-_&=#/]"
_URL_SUFFIX = rf"(?::[0-9]+)?(?:{_PATH})?(?:{_QUERY})?"
_ANY_TLD = r"xn--[a-z0-9-]+|[a-z]{2,}|[\pL--\p{Latin}]{2,}"

# Without "http://", only a common top-level domain distinguishes a link from two joined words.
_TLDS = """com org net edu gov mil int info biz app dev xyz news blog social online site tech
    ai ar at au be br ca cc ch cl cn co cz de dk es eu fi fm fr gg gl gr hk hu id ie il in io ir it
    jp ke kr ly me mx my ng nl no nz ph pk pl pt ro ru se sg so th to tr tv tw ua uk us vn ws za"""


def _build_host_pattern(letter: str, tld: str) -> str:
    subdomain, domain = (
        rf"{letter}(?:(?:{letter}|[{inner}])*{letter})?\." for inner in ("_-", "-")
    )
    return rf"(?:{subdomain})*{domain}(?:{tld})"


_SHORT_URL = rf"https?://t\.co/[a-z0-9]+(?:{_QUERY})?"
_HTTP_URL = rf"{_SHORT_URL}|https?://{_build_host_pattern(_HOST_CHAR, _ANY_TLD)}{_URL_SUFFIX}"
_COMMON_TLD = "|".join(sorted(_TLDS.split(), key=len)[::-1])
_BARE_URL = _build_host_pattern(f"[{_LATIN}]", _COMMON_TLD) + _URL_SUFFIX

_LABEL = r"[a-z0-9][a-z0-9-]*"
# Mastodon's name@server, or a domain name, which is a handle on Bluesky.
_HANDLE = (
    rf"[a-z0-9_][a-z0-9_.-]*@(?:{_LABEL}\.)+[a-z]{{2,}}|(?:{_LABEL}\.){{2,}}[a-z]{{2,}}"
    rf"|{_LABEL}\.(?:{_COMMON_TLD})(?-u:\b)"
)


def extract_hashtags(text: pl.Expr) -> pl.Expr:
    without_links = text.str.replace_all(r"[a-zA-Z]\.[a-zA-Z]{2,}/[!-~]*", "a")
    spaced = without_links.str.replace_all(TOPIC_TAG, " $0 ")
    return _extract_valid(
        spaced.str.extract_all(rf"[{_TAG_CHARS}&]*[#＃][{_TAG_CHARS}#＃]*(?:://)?"),
        rf"^[\ufe0e\ufe0f]*[#＃]([{_TAG_CHARS}]*[\pL\pM--\ufe0f\u20e3][{_TAG_CHARS}]*)#?$",
    )


def extract_mentions(text: pl.Expr) -> pl.Expr:
    return _extract_valid(
        text.str.extract_all(rf"(?i)[a-z0-9_!#$%&*]*[@＠](?:{_HANDLE}|[{_LATIN}_@＠]*)(?:://)?"),
        rf"(?i)^(?:rt)?[@＠]({_HANDLE}|[a-z0-9_]{{1,20}})$",
    )


def extract_cashtags(text: pl.Expr) -> pl.Expr:
    return _extract_valid(
        text.str.extract_all(r"\S*\$\S*"),
        r"^\$([a-zA-Z]{1,6}(?:[._][a-zA-Z]{1,2})?)(?:$|[[:punct:]])",
    )


def extract_links(text: pl.Expr) -> pl.Expr:
    """Extract links with or without a scheme, such as example.com/page."""
    invalid = r"[@＠$#＃](?:https?://)?[a-z0-9._-]*|[a-z0-9._+-]*@[a-z0-9.-]*|https?://[!-~]*"
    trailing = r"(?:[a-z0-9@+_-][a-z0-9@+_.-]*)?"
    pattern = rf"(?i){_SHORT_URL}|(?:{_HTTP_URL}){trailing}|{invalid}|{_BARE_URL}{trailing}"
    return _extract_valid(text.str.extract_all(pattern), rf"(?i)^({_HTTP_URL}|{_BARE_URL})$")


def extract_http_links(text: pl.Expr) -> pl.Expr:
    """Extract only http(s) links, which is much faster. Links truncated by a repost are dropped."""
    candidates = text.str.extract_all(rf"(?i)(?:{_HTTP_URL})(?:[./-]?…)?")
    return candidates.list.filter(~pl.element().str.ends_with("…"))


def _extract_valid(candidates: pl.Expr, pattern: str) -> pl.Expr:
    return candidates.list.eval(pl.element().str.extract(pattern)).list.drop_nulls()


def count_top_entities(posts: pl.LazyFrame) -> EntityCounts:
    text = pl.col("text")
    lowercase = text.str.to_lowercase()
    extractors = {
        "hashtags": extract_hashtags(lowercase),
        "mentions": extract_mentions(lowercase),
        "cashtags": extract_cashtags(lowercase),
        "links": extract_links(text),
    }
    return {kind: _count_top(posts, entities) for kind, entities in extractors.items()}


def _count_top(posts: pl.LazyFrame, entities: pl.Expr) -> dict[str, int]:
    names = posts.select(name=entities.list.unique()).explode("name", empty_as_null=False)
    counts = names.drop_nulls().group_by("name").len()
    top = counts.sort(["len", "name"], descending=[True, False]).head(MAX_TOP_ENTITIES)
    return dict(top.collect().rows())
