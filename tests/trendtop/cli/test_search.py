import json

import pytest

from analytics.query.rules import Rule
from trendtop.cli.monitor_options import MonitorOptions
from trendtop.config.settings_file import SettingsFile, get_settings_path

POSTS = """time,id,author,text
2024-05-01T09:01:00Z,1,ann,Bridge collapse \x1b[31mnow
2024-05-01T09:02:00Z,2,bob,=the bridge is closed
2024-05-01T09:03:00Z,3,cyd,RT @ann: Bridge collapse
2024-05-01T09:04:00Z,4,dee,Flooding
"""


@pytest.fixture
def posts_path(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    (tmp_path / "trendtop").mkdir()
    (path := tmp_path / "posts.csv").write_text(POSTS)
    return path


def test_search_prints_matches_in_each_format(trendtop, posts_path):
    arguments = "search", "bridge -is:retweet", posts_path, "--tz", "Europe/Paris"
    assert trendtop(*arguments).out.splitlines() == [
        "2024-05-01T11:01:00+02:00  1  @ann  Bridge collapse now",
        "2024-05-01T11:02:00+02:00  2  @bob  =the bridge is closed",
    ]
    assert json.loads(trendtop(*arguments, "--json", "--from", "2024-05-01 11:02").out) == {
        "id": "2",
        "time": "2024-05-01T11:02:00+02:00",
        "author": "bob",
        "text": "=the bridge is closed",
    }
    assert trendtop(*arguments, "--csv").out.splitlines()[::2] == [
        "id,time,author,text",
        "2,2024-05-01T11:02:00+02:00,bob,'=the bridge is closed",
    ]


def test_search_without_matches_names_missing_field(trendtop, posts_path):
    result = trendtop("search", "lang:fr", posts_path, "--csv")
    assert (result.code, result.out) == (0, "id,time,author,text\n")
    assert "gives no lang" in result.err


@pytest.mark.parametrize(
    "arguments", [("--query", "(a OR"), ("--rule", "x=(a OR"), ("--watch", "(a OR")]
)
def test_invalid_query_in_option_is_quoted(trendtop, posts_path, arguments):
    result = trendtop("analyze", posts_path, *arguments)
    assert result.code == 2 and "“(a OR”" in result.err


def test_query_narrows_analysis_and_rules_count_within_it(trendtop, posts_path):
    get_settings_path().write_text('[rules]\nsaved = "collapse OR flood"')
    options = "--query=-is:retweet", "--rule", "named=bridge closed", "--watch", "from:ann OR flood"
    snapshot = json.loads(trendtop("analyze", posts_path, *options).out.splitlines()[-1])
    counts = [(series["name"], series["observed"]) for series in snapshot["rhythms"][:3]]
    assert (snapshot["posts"], counts) == (
        3,
        [("saved", 2), ("from:ann OR flood", 2), ("named", 1)],
    )


def test_rule_table_has_threshold_severity_and_targets(posts_path):
    get_settings_path().write_text(
        '[rules.rain]\nquery = "rain"\nthreshold = 5\nseverity = "critical"\ntargets = "a://token"'
    )
    (rule,) = SettingsFile().load_preferences().rules
    assert rule == Rule("rain", "rain", 5, "critical", ("a://token",))
    assert "token" not in repr(rule)


@pytest.mark.parametrize(
    "line", ["threshold = 0", "severity = 'high'", "targets = ['a://token', 1]", "target = 'token'"]
)
def test_invalid_rule_setting_is_named_without_its_token(trendtop, posts_path, line):
    get_settings_path().write_text(f'[rules.rain]\nquery = "rain"\n{line}')
    result = trendtop("analyze", posts_path)
    assert result.code == 2 and line.split()[0] in result.err and "a://" not in result.err


def test_mask_keeps_matches_of_author_operator(posts_path):
    config = MonitorOptions([posts_path], mask=True, rules=["x=from:Ann"]).build_replay_config()
    (rule,) = config.settings.rules
    assert "ann" not in rule.query.lower()
    assert config.open_store().scan_posts().filter(rule.build_predicate()).collect().height == 1
