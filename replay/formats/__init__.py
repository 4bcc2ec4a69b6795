"""One adapter for each input format. The first whose signature columns match is used."""

from replay.formats import (
    bluesky,
    gazouilloire,
    gnip,
    mastodon,
    reddit,
    rtweet,
    snscrape,
    tags,
    tcat,
    twarc,
    twint,
    twitter_v1,
    twitter_v2,
    zeeschuimer,
)

JSON_FORMATS = (
    twitter_v1.V1,
    twitter_v1.V1_SEARCH,
    twitter_v1.ARCHIVE,
    zeeschuimer.WRAPPED,
    zeeschuimer.UNWRAPPED,
    twitter_v2.FLAT,
    twitter_v2.PAGE,
    gnip.GNIP,
    snscrape.LINES,
    mastodon.MASTODON,
    bluesky.JETSTREAM_1,
    bluesky.JETSTREAM_2,
    reddit.REDDIT,
)

# These declare only the fields that `generic_table` would miss or infer incorrectly.
TABLE_FORMATS = (
    twarc.JSON2CSV,
    twarc.TWARC_CSV,
    twint.TWINT,
    rtweet.RTWEET,
    rtweet.TWITTER,
    snscrape.TABLE,
    tags.TAGS,
    tcat.TCAT,
    gazouilloire.GAZOUILLOIRE,
    reddit.REDDIT,
)
