import re
import unicodedata

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from analytics.core.schema import POST_SCHEMA, conform_to_schema
from analytics.text.pseudonymizer import Pseudonymizer

PSEUDONYMIZER = Pseudonymizer(("darn", "big cheese", "café", "o'hara", "笨蛋", "c++"), (1, 2))


def mask_and_normalize(text):
    return re.sub(r"\d{9}", "N", PSEUDONYMIZER.mask_term(text))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("RT @Zelda_9: hi .@zelda, ＠zelda", "RT @anonN: hi .@anonN, @anonN"),
        ("ask @zelda.bsky.social or @zelda@hachy.example.", "ask @anonN or @anonN."),
        ("zelda.z@mail.example /u/zelda did:plc:zelda", "@anonN @anonN @anonN"),
        ("@zeldaさん @张三: @José", "@anonNさん @anonN: @anonN"),
        ("(https://x.example/zelda/status/1).", "(https://link.invalid/N)."),
        ("twitter.com/zelda zelda.bsky.social", "https://link.invalid/N https://link.invalid/N"),
        ("medium.com/@zelda at://did:plc:zelda/post/1", "https://link.invalid/N " * 2),
        ("@\u200fzelda da\u00adrn", "@anonN ***"),
        ("@\x07zelda @\u2060zelda @ze\u200dlda @\x1b[1mzelda", "@anonN " * 4),
        ("da\x1b[0mrn da\ufeffrn da\u200crn d\x7farn", "*** " * 4),
        ("\U0001d41d\U0001d41a\U0001d42b\U0001d427 ｄａｒｎ ⓓⓐⓡⓝ", "*** " * 3),
        ("👩\u200d🚒 1\ufe0f\u20e3 می\u200cشود", "👩\u200d🚒 1\ufe0f\u20e3 می\u200cشود"),
        ("zelda.de ZELDA.INFO zélda.co.uk zelda.рф", "https://link.invalid/N " * 4),
        ("+44 7700 900123, 07700 900123, (202) 555-0143, 202.555.0143", "***, ***, ***, ***"),
        ("06 39 98 12 34, 06.39.98.12.34, 電話13800138000です", "***, ***, 電話***です"),
        *[
            (text, text)
            for text in ("2024-05-14 18:30, 1,250,000, +3.5%", "Over.Then 2-1 at 5.30pm")
        ],
        ("did:web:a.example:zelda: hi", "@anonN: hi"),
        ("lunch @ 5, and/or menu/tea e.g. soup", "lunch @ 5, and/or menu/tea e.g. soup"),
        ("DARN darn Darned darn's darn_it darn2", "*** *** *** ***'s ***_it ***2"),
        ("#Darn #OhDarnIt ＃bigcheese #big_cheese #fine", "*** *** *** *** #fine"),
        ("Big\nCheese, big-cheeses, big deal", "***, ***, big deal"),
        ("darnel undarn", "darnel undarn"),
        (f"CAFÉ {unicodedata.normalize('NFD', 'café')} O’Hara", "*** *** ***"),
        ("你是笨蛋吗 これdarnです c++ c", "你是***吗 これ***です *** c"),
    ],
)
def test_mask_replaces_only_accounts_links_and_listed_words(text, expected):
    assert mask_and_normalize(text) == expected.strip()


@given(st.text(), st.sampled_from(["@zelda", "https://a.example/zelda", "#zelda"]), st.text())
def test_name_is_masked_in_any_context(before, name, after):
    assert "zelda" not in Pseudonymizer(("zelda",), (1, 2)).mask_term(f"{before} {name} {after}")


def test_pseudonyms_are_consistent_across_columns():
    uri, link = "at://did:plc:zelda/app.bsky.feed.post/1", "https://zelda.example/a"
    rows = [
        {"id": uri, "author": "Zelda", "text": link, "links": [link], "place": "u_zelda"},
        {"id": "2", "text": "RT @ZELDA: hi", "repost_of": uri, "parent_author": "@zelda"},
        {"id": "3", "reply_to": uri, "quote_of": uri, "parent_text": "I am @zelda"},
    ]
    masked = PSEUDONYMIZER.mask_posts(conform_to_schema(pl.DataFrame(rows)).lazy()).collect()
    first, repost, reply = masked.rows(named=True)
    assert masked.schema == POST_SCHEMA
    assert "zelda" not in str(masked.rows()).lower()
    assert first["id"] == repost["repost_of"] == reply["reply_to"] == reply["quote_of"]
    assert repost["text"] == f"RT @{first['author']}: hi" == f"RT @{repost['parent_author']}: hi"
    assert first["links"] == [first["text"]]
    assert (repost["author"], repost["links"], reply["text"], first["reply_to"]) == (None,) * 4


def test_pseudonyms_differ_between_runs_and_accounts():
    assert Pseudonymizer().mask_term("@zelda") != Pseudonymizer().mask_term("@zelda")
    names = pl.DataFrame({"name": [f"user{n}" for n in range(2000)]})
    assert names.select(PSEUDONYMIZER.mask_account(pl.col("name")).n_unique()).item() == 2000
