import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from analytics.core.schema import conform_to_schema
from analytics.query.matching import compile_event_query, compile_query, is_event_query
from analytics.query.parser import QueryError, quote_value
from analytics.query.rules import Rule, merge_rules
from analytics.text.tokenizer import tokenize_posts


def is_match(query, text=None, **fields):
    predicate = compile_query(query)
    return conform_to_schema(pl.DataFrame([{"text": text, **fields}])).select(predicate).item()


@pytest.mark.parametrize(
    ("query", "matching", "other"),
    [
        ("a1 b1", "b1, A1", "a1"),
        ("a1 AND b1", "b1 a1", "b1 and"),
        ("a1 OR b1 c1", "a1", "b1"),
        ("(a1 OR b1) c1", "c1 b1", "a1"),
        ("a1 -(b1 OR c1)", "a1", "a1 c1"),
        ("-flood", None, "flood"),
        ("ORANGE ANDES", "orange andes", "andes"),
        ('"power  cut"', "Power\ncut!", "cut power"),
        ("“flood”", "#FLOOD", "flooding"),
        (r'"say \"no\""', 'say "no"', "say no"),
        ('"don\'t"', "don’t", "dont"),
        ("gun", "Guns", "gunk"),
        ("evacuat*", "Evacuation", "reevacuate"),
        ("#flood*", "#FloodAlert", "flood"),
        ("#river", "the #River.", "river a#river #rivers"),
        ("$tsla", "$TSLA", "tsla $tslaq"),
        ("@ann", "RT @Ann: hi", "bob@ann @anna"),
        ("地震", "東京の地震だ", "地 震"),
        ("#地震", "看#地震#了", "#地震温情#"),
        ("น้ำท่วม", "วันนี้น้ำท่วม", "น้ำ"),
        ("nba", "看NBA比赛", "nbas2"),
        ("🔥", "fire🔥🔥", "fire"),
        ("a.b", "a.b", "axb"),
        ('".*"', "a.*b", "ab"),
        ("İzmir", "İzmir", "Ankara"),
        ("https://a.example/x", "see https://a.example/x", "a.example"),
    ],
)
def test_query_selects_expected_text(query, matching, other):
    assert (is_match(query, matching), is_match(query, other)) == (True, False)


@pytest.mark.parametrize(
    ("query", "field", "matching", "other"),
    [
        ("FROM:@Ann", "author", "aNN", "anna"),
        ("lang:PT", "lang", "pt-br", "ptx"),
        ('place:"new york"', "place", "New York, NY", "York"),
        ("url:News.example", "links", ["https://news.example/a"], ["https://newsXexample"]),
        ("has:links", "links", ["https://a.example"], []),
        ("is:retweet", "repost", True, False),
        ("is:reply", "reply_to", "1", None),
        ("is:quote", "quote_of", "1", None),
    ],
)
def test_operator_reads_its_field_and_null_does_not_match(query, field, matching, other):
    assert [is_match(query, **{field: v}) for v in (matching, other, None)] == [True, False, False]
    assert is_match(f"-{query}")


@pytest.mark.parametrize("word", ["flood", "flooding", "bridge", "news", "closed"])
def test_bare_word_matches_same_posts_as_event_term(word):
    texts = ["FLOODS", "flooded!", "floodlights", "rain/flood", "❤️flood", "@flood", "@a_flood"]
    texts += ["https://a.example/flood", "https://a.example/big-flood ok", "pre-flood", "news"]
    texts += ["#BridgeCollapse", "#elmBridge", "#BRIDGEPORT", "#Cambridge", "new", "closing"]
    hashes = tokenize_posts(pl.DataFrame({"text": [word]}))["term_hashes"][0][0]
    posts = tokenize_posts(pl.DataFrame({"text": texts}))
    expected = posts.filter(pl.col("term_hashes").list.contains(hashes))["text"].to_list()
    assert posts.filter(compile_query(word))["text"].to_list() == expected != []


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("(bridge", "Missing ) at the end"),
        ("bridge)", "Unmatched ) at character 7"),
        ('a "bridge', "Unclosed quote at character 3"),
        ("bridge OR", "Missing term at the end"),
        ("a () b", "Missing term at character 4"),
        ("", "Missing term"),
        ("a - b", "No term after - at character 3"),
        ("a form:ann", "Unknown operator at character 3, “form:ann”,"),
        ("is:purple", "Unknown value at character 1"),
        ("from:", "Empty term"),
        ("*", "Empty term"),
        ("(" * 400 + "a" + ")" * 400, "More than 10 nested groups at character 11"),
    ],
)
def test_error_quotes_query_and_locates_fault(query, message):
    with pytest.raises(QueryError) as error:
        compile_query(query)
    assert str(error.value).startswith(message) and f"“{query}”" in str(error.value)


def test_overlong_query_is_rejected():
    with pytest.raises(QueryError, match="More than 1024 characters"):
        compile_query("a " * 600)


@given(st.text('ab ()"“-*:\\#@[|ORİß震\t\x00\ud800', max_size=12))
def test_any_input_is_evaluated_or_rejected_and_quoted_input_matches_itself(text):
    try:
        assert is_match(quote_value(text), text)
        assert is_match(text, "a b") in (True, False)
    except QueryError as error:
        assert "of the query" in str(error)


def test_term_on_absent_column_is_unknown():
    texts, columns = pl.DataFrame({"text": ["spam", "ham"]}), frozenset(["text"])
    assert texts.filter(compile_query("-lang:en", columns)).is_empty()
    assert texts.filter(compile_query("spam OR -lang:en", columns))["text"].to_list() == ["spam"]


@pytest.mark.parametrize(
    ("term", "matching", "other"),
    [
        ("flood", "flooding", "floodlights"),
        ("flooding", "flooding", "flood"),
        ("power cut", "power cuts", "cut power"),
        ("@ann", None, None),
        ("flood OR storm", "storms", "or"),
        (":)", "ok :)", "ok"),
    ],
)
def test_watch_term_is_literal_unless_it_has_query_syntax(term, matching, other):
    query = Rule.from_term(term).query
    assert is_match(query, matching, author="Ann") and not is_match(query, other, author="bob")


def test_merge_rules_keeps_first_position_and_last_value():
    rules = [Rule("flood", "a"), Rule("fire", "b"), Rule("FLOOD", "c", 5)]
    assert merge_rules(rules) == (rules[2], rules[1])


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("is:incident", [True, False]),
        ("-is:incident category:SPORT", [False, True]),
        ("is:incident -place:boston", [False, False]),
        ("category:weather OR penalty", [True, True]),
    ],
)
def test_event_query_matches_events(query, expected):
    events = pl.DataFrame(
        [(0.5, "Weather", "Boston", "flood"), (0.4, "Sports", None, "late penalty")],
        ["incident", "category", "place", "text"],
        orient="row",
    )
    assert is_event_query(query)
    assert events.select(compile_event_query(query)).to_series().to_list() == expected


@pytest.mark.parametrize(
    ("compile_function", "query", "message"),
    [
        (compile_query, "flood -is:incident", "Operator for events at character 8"),
        (compile_query, "category:sports", "Only posts are matched here"),
        (compile_event_query, "is:incident lang:fr", "Operator for posts at character 13"),
    ],
)
def test_operator_for_other_kind_of_row_is_error(compile_function, query, message):
    with pytest.raises(QueryError, match=message):
        compile_function(query)
