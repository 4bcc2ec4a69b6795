"""A synthetic record of each format, with the expected post."""
# ruff: noqa: E501  (each example is one line, as in a file)

from datetime import UTC, datetime

NOON, ELEVEN = (datetime(2020, 5, 14, hour, tzinfo=UTC) for hour in (12, 11))
ISO, EARLIER_ISO = "2020-05-14T12:00:00.000Z", "2020-05-14T11:00:00.000Z"
V1_TIME, EARLIER_V1_TIME = "Thu May 14 12:00:00 +0000 2020", "Thu May 14 11:00:00 +0000 2020"
NOON_TIMESTAMP = int(NOON.timestamp())
ID_AT_NOON = str((NOON_TIMESTAMP * 1000 - 1_288_834_974_657) << 22 | 12_345)
LINK = "https://example.org/a"
URLS = {"urls": [{"url": "https://t.co/x", "expanded_url": LINK}]}

POST = {"id": "2", "time": NOON, "author": "ann", "text": "fish & chips", "repost": False}
REPOST = POST | {
    "text": "RT @bob: the whole text", "repost": True, "repost_of": "1", "links": [LINK],
    "parent_time": ELEVEN, "parent_author": "bob", "parent_text": None,
}  # fmt: skip
QUOTE = POST | {"quote_of": "1", "parent_time": ELEVEN, "parent_text": "the whole text"}
TEXT, TRUNCATED_TEXT = "fish &amp; chips", "RT @bob: the wh…"

V1 = {"id": 2, "id_str": "2", "created_at": V1_TIME, "text": TEXT, "user": {"screen_name": "ann"}}
V1_ORIGINAL = {
    "id_str": "1", "created_at": EARLIER_V1_TIME, "text": "the wh…", "user": {"screen_name": "bob"},
    "entities": {"urls": []}, "extended_tweet": {"full_text": "the whole text", "entities": URLS},
}  # fmt: skip
V2 = {"id": "2", "created_at": ISO, "text": TRUNCATED_TEXT, "author_id": "7"}
V2_ORIGINAL = {"id": "1", "created_at": EARLIER_ISO, "text": "the whole text", "entities": URLS}
V2_PAGE = {
    "data": [V2 | {"referenced_tweets": [{"type": "retweeted", "id": "1"}], "geo": {"place_id": "p"}}],
    "includes": {
        "users": [{"id": "7", "username": "ann"}, {"id": "8", "username": "bob"}],
        "tweets": [V2_ORIGINAL | {"author_id": "8"}],
        "places": [{"id": "p", "full_name": "Riverton"}],
    },
}  # fmt: skip
GNIP = {
    "id": "tag:x,2005:2",
    "verb": "post",
    "postedTime": ISO,
    "body": TEXT,
    "actor": {"preferredUsername": "ann"},
}
STATUS = {"id": "2", "created_at": ISO, "content": f"<p>{TEXT}</p>", "account": {"acct": "ann"}}
COMMIT = {"operation": "create", "collection": "app.bsky.feed.post", "rkey": "k"}
BLUESKY_URI = "at://did:plc:a/app.bsky.feed.post/k"
BLUESKY_VIEW = {
    "uri": BLUESKY_URI, "author": {"did": "did:plc:a", "handle": "ann"}, "indexedAt": ISO,
    "record": {"text": "hi", "createdAt": "2020-05-14T13:00:00+02:00"},
}  # fmt: skip
ACTIVITY = {
    "type": "Create", "actor": "https://a.example/users/ann", "published": ISO, "to": ["as:Public"],
    "object": {"id": "https://a.example/2", "content": f"<p>{TEXT}</p>", "contentMap": {"en": ""}},
}  # fmt: skip
TELEGRAM_CHAT = {"id": 5, "type": "public_channel", "messages": [{
    "id": 2, "type": "message", "date": "2020-05-14T14:00:00", "date_unixtime": str(NOON_TIMESTAMP),
    "from": "ann", "text": ["fish ", {"type": "bold", "text": "& chips"}], "reply_to_message_id": 1,
}]}  # fmt: skip
WEIBO = {
    "id": 2, "created_at": "Thu May 14 20:00:00 +0800 2020", "text": f"<a>{TEXT}</a>",
    "user": {"screen_name": "ann"}, "attitudes_count": 0, "visible": {"type": 0},
}  # fmt: skip


def create_web_tweet(id, created_at, name, text, **legacy):
    user = {"user_results": {"result": {"legacy": {"screen_name": name}}}}
    return {
        "rest_id": id,
        "core": user,
        "legacy": {"created_at": created_at, "full_text": text, **legacy},
    }


RECORDS = {
    "v1.1": (V1 | {"place": {"full_name": "Riverton"}}, POST | {"place": "Riverton"}),
    "v1.1 retweet": (V1 | {"text": TRUNCATED_TEXT, "retweeted_status": V1_ORIGINAL}, REPOST),
    "v1.1 quote": (V1 | {"quoted_status": V1_ORIGINAL}, QUOTE),
    "v1.1 reply that quotes": (
        V1 | {"quoted_status": V1_ORIGINAL, "in_reply_to_status_id": 9},
        POST | {"reply_to": "9", "quote_of": "1", "parent_time": None, "parent_text": None},
    ),
    "v1.1 typed RT": (V1 | {"text": "RT @bob: hi"}, POST | {"text": "RT @bob: hi"}),
    "v1.1 search": ({"statuses": [V1], "search_metadata": {}}, POST),
    "archive": (
        {"tweet": {"id_str": "2", "created_at": V1_TIME, "full_text": TRUNCATED_TEXT, "entities": URLS}},
        {"id": "2", "time": NOON, "repost": True, "repost_of": None, "links": [LINK]},
    ),
    "archive of 2019": ({"id_str": "2", "created_at": V1_TIME, "full_text": TEXT}, POST | {"author": None}),
    "v2 page": (V2_PAGE, REPOST | {"place": "Riverton"}),
    "v2 stream": (V2_PAGE | {"data": V2_PAGE["data"][0]}, REPOST),
    "v2 with no fields asked for": (
        {"data": [{"id": ID_AT_NOON, "text": TRUNCATED_TEXT}], "meta": {"result_count": 1}}, {"time": NOON, "repost": True}
    ),
    "v2 flat": (
        V2 | {"text": TEXT, "author": {"username": "ann"}, "referenced_tweets": [{"type": "quoted", **V2_ORIGINAL}]},
        QUOTE,
    ),
    "gnip": (
        GNIP | {"object": {"id": "object:x,2005:2"}, "inReplyTo": {"link": "http://x/bob/statuses/1"}},
        POST | {"reply_to": "1"},
    ),
    "gnip share": (
        GNIP | {"verb": "share", "body": TRUNCATED_TEXT, "object": {
            "id": "tag:x,2005:1", "postedTime": EARLIER_ISO, "actor": {"preferredUsername": "bob"},
            "long_object": {"body": "the whole text", "twitter_entities": URLS},
        }},
        REPOST,
    ),
    "snscrape": (
        {"id": 2, "date": ISO, "content": TEXT, "renderedContent": "", "user": {"username": "ann"}, "outlinks": [LINK]},
        POST | {"links": [LINK]},
    ),
    "zeeschuimer": (
        {"data": create_web_tweet("2", V1_TIME, "ann", TRUNCATED_TEXT, retweeted_status_result={
            "result": {"tweet": create_web_tweet("1", EARLIER_V1_TIME, "bob", "the whole text", entities=URLS)},
        })},
        REPOST,
    ),
    "mastodon": (
        STATUS | {"content": f'<p>a<br>b</p><p><a href="{LINK}"><span>https://</span>example.org/a</a></p>'},
        POST | {"text": f"a\nb\n{LINK}", "links": [LINK]},
    ),
    "mastodon boost": (
        STATUS | {"content": "", "reblog": STATUS | {"id": "1", "created_at": EARLIER_ISO}},
        POST | {"repost": True, "repost_of": "1", "parent_time": ELEVEN},
    ),
    "jetstream 1": (
        {"did": "did:plc:a", "time_us": NOON_TIMESTAMP * 10**6, "commit": COMMIT | {"record": {
            "text": "hi", "createdAt": "1999-01-01T00:00:00Z", "langs": ["pt-BR", "en"],
            "reply": {"parent": {"uri": "at://p"}}, "facets": [{"features": [{"uri": LINK}]}],
        }}},
        {"id": BLUESKY_URI, "time": NOON, "lang": "pt-br en", "reply_to": "at://p", "links": [LINK]},
    ),
    "jetstream 2 repost": (
        {"$type": "message", "payload": COMMIT | {
            "did": "did:plc:b", "time": ISO, "collection": "app.bsky.feed.repost",
            "record": {"subject": {"uri": BLUESKY_URI}},
        }},
        {"time": NOON, "author": "did:plc:b", "text": None, "repost": True, "repost_of": BLUESKY_URI},
    ),
    "GraphQL": ({"entries": [{"result": create_web_tweet("2", V1_TIME, "ann", TEXT)}]}, POST),
    "mastodon warning": (STATUS | {"spoiler_text": "food"}, POST | {"text": "food"}),
    "mastodon mentions": (
        STATUS | {"mentions": [{"acct": "bob"}, {"acct": "bob@b.example"}], "content": " ".join(
            f'<a href="https://{server}.example/@bob">@<span>bob</span></a>' for server in "ab"
        )},
        POST | {"text": "@bob @bob@b.example"},
    ),
    "mastodon archive": (
        {"orderedItems": [ACTIVITY]}, POST | {"id": "https://a.example/2", "author": "ann@a.example", "lang": "en"}
    ),
    "mastodon archive boost": (
        ACTIVITY | {"id": "3", "type": "Announce", "object": LINK}, {"id": "3", "repost": True, "repost_of": LINK}
    ),
    "bluesky view": (BLUESKY_VIEW, {"id": BLUESKY_URI, "time": ELEVEN, "author": "ann", "text": "hi"}),
    "bluesky feed repost": (
        {"post": BLUESKY_VIEW, "reason": {"by": {"did": "did:plc:b", "handle": "bob"}, "indexedAt": ISO}},
        {"time": NOON, "author": "bob", "text": "hi", "repost_of": BLUESKY_URI, "parent_time": ELEVEN},
    ),
    "bluesky record": ({"uri": BLUESKY_URI, "value": BLUESKY_VIEW["record"]}, {"author": "did:plc:a", "time": ELEVEN}),
    "telegram": (TELEGRAM_CHAT, POST | {"id": "5/2", "reply_to": "5/1"}),
    "telethon forward": (
        {"_": "Message", "id": 2, "peer_id": {"channel_id": 5}, "date": ISO, "message": "hi", "fwd_from": {
            "date": EARLIER_ISO, "from_id": {"channel_id": 6}, "channel_post": 1,
        }},
        {"id": "5/2", "author": "5", "repost": True, "repost_of": "6/1", "parent_time": ELEVEN},
    ),
    "weibo": ({"cards": [{"mblog": WEIBO}]}, POST),
    "weibo repost": (WEIBO | {"retweeted_status": WEIBO | {"id": 1}}, POST | {"repost": True, "repost_of": "1"}),
    "weiboSpider": (
        {"user": {"nickname": "ann"}, "weibo": [{"id": "2", "content": TEXT, "publish_time": "2020-05-14 20:00", "original": True}]},
        POST,
    ),
    "reddit comment": (
        {"id": "c", "created_utc": NOON_TIMESTAMP, "author": "[deleted]", "body": "hi", "parent_id": "t3_s", "subreddit": "x"},
        {"id": "t1_c", "time": NOON, "author": None, "text": "hi", "reply_to": "t3_s"},
    ),
    "reddit submission": (
        {"id": "s", "created_utc": f"{NOON_TIMESTAMP}.0", "title": "a", "selftext": "b", "url": LINK, "is_self": False},
        {"id": "t3_s", "time": NOON, "text": "a\nb", "links": [LINK]},
    ),
    "nested objects": (
        {"id": 2, "date": ISO, "author": {"username": "ann"}, "text": TEXT, "urls": [LINK]}, POST | {"links": [LINK]}
    ),
    "any objects": ({"ID": 2, "Timestamp": NOON_TIMESTAMP * 1000, "user": "@ann", "message": TEXT}, POST),
}  # fmt: skip

# Header, row and expected post.
TABLES = {
    "twarc": (
        "id,created_at,user_screen_name,text,tweet_type,retweet_or_quote_id,urls",
        f"2,{V1_TIME},ann,{TEXT},quote,1,{LINK} {LINK}2",
        POST | {"quote_of": "1", "links": [LINK, f"{LINK}2"]},
    ),
    "twarc-csv": (
        "id,referenced_tweets.retweeted.id,author_id,created_at,text,author.username,entities.urls",
        f'2,1,7,{ISO},a\\nb,ann,"[{{""url"": ""https://t.co/x"", ""expanded_url"": ""{LINK}""}}]"',
        POST | {"text": "a\nb", "repost": True, "repost_of": "1", "links": [LINK]},
    ),
    "early twarc-csv": (
        "id,author_id,created_at,referenced_tweets",
        f'2,7,{ISO},"[{{""type"": ""replied_to"", ""id"": ""1""}}]"',
        {"reply_to": "1", "repost": False},
    ),
    "rtweet": (
        "status_id,created_at,screen_name,text,is_retweet,retweet_status_id,retweet_created_at,reply_to_status_id",
        f"x{ID_AT_NOON},2020-05-14 12:00:00,ann,{TEXT},TRUE,x12345678,2020-05-14 11:00:00,NA",
        POST | {"id": ID_AT_NOON, "repost": True, "repost_of": "12345678", "parent_time": ELEVEN, "reply_to": None},
    ),
    "twitteR": (
        '"","text","created","replyToSID","id","screenName","isRetweet"',
        f'"1","{TEXT}",2020-05-14 12:00:00,"1","2","ann",FALSE',
        POST | {"reply_to": "1"},
    ),
    "twint": (
        "id,conversation_id,created_at,date,time,timezone,username,tweet,retweet,reply_to,urls",
        f"{ID_AT_NOON},1,2020-05-14 17:30:00 India Standard Time,2020-05-14,17:30:00,+0530,ann,{TEXT},False,[],['{LINK}']",
        POST | {"id": ID_AT_NOON, "reply_to": "1", "links": [LINK]},
    ),
    "twint before ids held times": (
        "id,date,time,timezone,user_id,username,tweet", f"2,2020-05-14,16:00:00,+04,7,ann,{TEXT}", POST
    ),
    "snscrape": (
        ",date,content,id,user,retweetedTweet,quotedTweet",
        f"0,2020-05-14 12:00:00+00:00,{TEXT},2,\"{{'username': 'ann', 'followersCount': 5, 'id': 7}}\",,https://x/bob/status/1",
        POST | {"followers": 5, "quote_of": "1"},
    ),
    "TAGS": (
        "id_str,from_user,text,created_at,time,status_url",
        f"1.26E+18,ann,{TEXT},{V1_TIME},14/05/2020 13:00:00,http://twitter.com/ann/statuses/2",
        POST,
    ),
    "DMI-TCAT": (
        "id,time,created_at,from_user_name,text,from_user_followercount,urls_expanded",
        f"2,{NOON_TIMESTAMP},2020-05-14 14:00:00,ann,{TEXT},5,{LINK}; {LINK}2",
        POST | {"followers": 5, "links": [LINK, f"{LINK}2"]},
    ),
    "gazouilloire": (
        "id,timestamp_utc,local_time,user_screen_name,user_name,text,retweeted_id,retweeted_user,retweeted_timestamp_utc,links",
        f"2,{NOON_TIMESTAMP},2020-05-14T14:00:00,ann,Ann,RT @bob: the whole text,1,bob,{NOON_TIMESTAMP - 3600},{LINK}",
        REPOST,
    ),
    "Weibo": (
        "微博id,微博正文,是否为原创微博,发布时间", "K2,hi,False,2020-05-14 20:00", {"id": "K2", "time": NOON, "text": "hi", "repost": True}
    ),
    "Mastodon through pandas": (
        "id,created_at,content,reblog,account",
        f"2,{ISO},,\"{{'id': 1, 'content': '<p>hi</p>'}}\",\"{{'id': 7, 'acct': 'ann'}}\"",
        {"author": "ann", "text": "hi", "repost": True, "repost_of": "1"},
    ),
    "Sentiment140": ("", f'"4","2","Thu May 14 05:00:00 PDT 2020","NO_QUERY","ann","{TEXT}"', POST),
    "v1.1 through pandas": (
        "id,created_at,text,user,place",
        f"2,{V1_TIME},{TEXT},\"{{'name': 'A', 'screen_name': 'ann'}}\",\"{{'id': 'x', 'full_name': 'Riverton, WY'}}\"",
        POST | {"place": "Riverton, WY"},
    ),
    "v2 through pandas": (
        "id,author_id,created_at,referenced_tweets", f"2,7,{ISO},[<ReferencedTweet id=1 type=retweeted>]", {"repost_of": "1"}
    ),
    "text printed as bytes": ("time,text", rf"{ISO},b'RT @bob: caf\xc3\xa9'", {"text": "RT @bob: café", "repost": True}),
    "a forum": ("title,body,timestamp", f"a,b,{ISO}", {"text": "a\nb"}),
    "ids alone": ("tweet id, tweet", f"'{ID_AT_NOON}',RT : hi", {"id": ID_AT_NOON, "time": NOON, "repost": True}),
    "a tree with no text": ("id,time,repost_of", f"2,{ISO},1", {"text": None, "repost": True, "repost_of": "1"}),
    "date and time apart": ("Date,Time,Text", "14 May 2020,12:00:00+00:00,None", {"time": NOON, "text": "None"}),
}  # fmt: skip
