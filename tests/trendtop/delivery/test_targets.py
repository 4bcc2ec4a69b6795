import subprocess
from datetime import UTC, datetime
from urllib.parse import parse_qs, urlsplit

import pytest

from analytics.api.alerts import create_alert
from analytics.api.post import Post
from replay.formats.post_urls import get_post_url
from tests.support.webhook_server import WebhookServer
from trendtop.delivery import targets

TIME = datetime(2018, 10, 10, 20, 19, 24, tzinfo=UTC)
TEXT = "<!channel> @everyone [click](x) *bold* `code` &lt;b\n# heading"
ALERT = create_alert(0, "event", TEXT, 9, 1, 3600, "k", Post("t3_ab", TIME, "@here", TEXT))


def test_command_that_hangs_is_killed(monkeypatch):
    monkeypatch.setattr(targets, "COMMAND_TIMEOUT_SECONDS", 0.05)
    with pytest.raises(targets.DeliveryError, match="timed out"):
        targets.CommandTarget("sleep 600", subprocess.DEVNULL).send_alert(ALERT, "UTC")


def test_redirect_is_a_failure():
    with (
        WebhookServer(lambda _: 302, {"Location": "/other", "Retry-After": "soon"}) as server,
        pytest.raises(targets.DeliveryError, match=r"^HTTP 302$"),
    ):
        targets.create_url_target(server.url, 1).send_alert(ALERT, "UTC")


def test_apprise_message_has_no_mention_or_markup():
    with WebhookServer() as server:
        target = targets.create_url_target(server.url.replace("http", "json"), 1)
        target.send_alert(ALERT, "UTC")
        server.get_status = lambda _: 500
        with pytest.raises(targets.DeliveryError, match=r"^not accepted, or cannot connect$"):
            target.send_alert(ALERT, "UTC")
    [message] = server.accepted
    text = message["title"] + message["message"]
    assert not set(text) & set("@<>[]*`&") and "\n#" not in text
    assert "everyone" in text and "https://www.reddit.com/comments/ab" in text
    assert message["type"] == "warning"


def test_pagerduty_incident_is_keyed_by_alert_id():
    url = targets.AppriseTarget("pagerduty://a@b?region=eu", "").build_url(ALERT)
    expected = {"region": ["eu"], "action": ["map"], "dedup": [ALERT.id]}
    assert parse_qs(urlsplit(url).query) == expected


@pytest.mark.parametrize(
    ("post_id", "expected"),
    [
        ("1050118621198921728", "https://x.com/i/status/1050118621198921728"),
        ("101877304871260544", None),  # not a tweet's id for this time
        ("at://did:plc:a/app.bsky.feed.post/3k", "https://bsky.app/profile/did:plc:a/post/3k"),
        ("https://a.example/users/b/statuses/1", "https://a.example/users/b/statuses/1"),
        ("https://a.example/<!channel>", None),
        ("17", None),
    ],
)
def test_post_url_is_derived_from_id(post_id, expected):
    assert get_post_url(Post(post_id, TIME, None, "")) == expected


@pytest.mark.parametrize("url", ["s3cret", "nosuch://s3cret", "http://[s3cret", "http:///s3cret"])
def test_invalid_url_is_reported_without_its_token(trendtop, url):
    result = trendtop("alerts", "--test", "--notify", url)
    assert (result.code, len(result.err.splitlines())) == (2, 1)
    assert "s3cret" not in result.err


def test_test_alert_reaches_every_saved_target(trendtop, tmp_path):
    (path := tmp_path / "config/trendtop/settings.toml").parent.mkdir(parents=True)
    with WebhookServer() as saved, WebhookServer(lambda _: 401) as team:
        path.write_text(f'notify = "{saved.url}"\n[rules.a]\nquery = "a"\ntargets = ["{team.url}"]')
        result = trendtop("alerts", "--test")
    assert result.out == "target 1 (http): delivered\ntarget 2 (http): failed, HTTP 401\n"
    assert (result.code, saved.accepted[0]["kind"]) == (1, "test")
