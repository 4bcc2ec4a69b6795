import re
import tomllib
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import pytest

from analytics.query.rules import Rule
from replay.core.errors import InputError
from trendtop.config.settings_file import SettingsFile, get_settings_path
from tui.state.preferences import Preferences

SETTINGS_TEXT = """\
# For the night shift
theme = "dark"  # easier on the eyes
watches = [
    "flood",  # the river
    # since May
    "fog",
    # for now
    "#tube=50",  # asked for by control
]

[keys]  # as in my editor
pause = "f5"
"""


def load_preferences(path):
    return SettingsFile(path).load_preferences()


@pytest.fixture
def path(tmp_path):
    (path := tmp_path / "settings.toml").write_text(SETTINGS_TEXT)
    return path


def test_documented_example_is_valid(path):
    manual = (Path(__file__).parents[3] / "docs/settings.md").read_text()
    path.write_text(re.search(r"```toml\n(.*?)```", manual, re.S)[1])
    preferences = load_preferences(path)
    assert (preferences.zone, preferences.theme) == ("Europe/London", "light")
    assert preferences.watches == (Rule.from_term("flood"), Rule.from_term("#tube", 50))
    assert preferences.keys == {"pause": ("space", "f5"), "quit": ("Q",), "snooze": ()}
    assert preferences.activities == {"tea": ("tea", "kettle"), "coffee": ()}


def test_byte_order_mark_and_crlf_are_accepted(path):
    expected = load_preferences(path)
    path.write_bytes(SETTINGS_TEXT.replace("\n", "\r\n").encode("utf-8-sig"))
    assert load_preferences(path) == expected


def test_changes_persist_and_preserve_comments(path):
    preferences = load_preferences(path)
    preferences.set_theme("light")
    preferences.remove_watch("FOG")
    preferences.add_watch(Rule.from_term("flood", 9))
    preferences.add_mute('say "hi" \\')
    SettingsFile(path).save_activity("brew up", ["tea"])
    assert load_preferences(path).watches == (
        Rule.from_term("flood", 9),
        Rule.from_term("#tube", 50),
    )
    assert load_preferences(path).mutes == preferences.mutes == ('say "hi" \\',)
    assert load_preferences(path).activities == {"brew up": ("tea",)}
    assert 'theme = "light"  # easier on the eyes' in path.read_text()
    assert re.findall("# .*", path.read_text()) == re.findall("# .*", SETTINGS_TEXT)


@pytest.mark.parametrize(
    "text",
    ['mutes = "a"', 'mutes = ["a"] # end', 'mutes = ["a"]\nactivities = {x = "y"}\nkeys.up = "u"'],
)
def test_every_toml_syntax_is_editable(path, text):
    path.write_text(text)
    preferences = load_preferences(path)
    preferences.add_mute("b")
    SettingsFile(path).save_activity("tea", ["tea"])
    preferences.set_theme("light")
    assert load_preferences(path) == replace(
        preferences, activities=preferences.activities | {"tea": ("tea",)}
    )
    assert preferences.mutes == ("a", "b")


def test_concurrent_and_manual_edits_are_preserved(path):
    instances = [load_preferences(path) for _ in range(8)]
    path.write_text('zone = "Asia/Tokyo"\n' + SETTINGS_TEXT)
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(Preferences.add_mute, instances, "abcdefgh"))
    saved = tomllib.loads(path.read_text())
    assert (saved["zone"], sorted(saved["mutes"])) == ("Asia/Tokyo", list("abcdefgh"))
    assert list(path.parent.iterdir()) == [path]


def test_save_preserves_symbolic_link_and_mode(path):
    path.chmod(0o600)
    (link := path.with_name("link.toml")).symlink_to(path)
    load_preferences(link).add_mute("x")
    assert link.is_symlink()
    assert (load_preferences(path).mutes, path.stat().st_mode & 0o777) == (("x",), 0o600)


def test_invalid_file_is_not_overwritten_and_change_still_applies(path):
    preferences, errors = load_preferences(path), []
    preferences.on_save_error = errors.append
    path.write_text("mutes = [\n3 4")
    preferences.add_mute("x")
    assert (preferences.mutes, path.read_text()) == (("x",), "mutes = [\n3 4")
    assert re.match("Not saved.*line 2", errors[0])


def test_change_that_invalidates_file_is_rejected(path):
    with pytest.raises(InputError, match="Not saved"):
        SettingsFile(path).save_activity("zone", ["area"])
    assert path.read_text() == SETTINGS_TEXT


def test_preferences_without_store_write_nothing(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    preferences = Preferences()
    preferences.add_watch(Rule.from_term("x"))
    assert preferences.watches == (Rule.from_term("x"),)
    assert not get_settings_path().parent.exists()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("# comment\nzone = Europe/London", "line 2"),
        ('theme = "dark"\ntheme = "light"', "line 2"),
        ('zone = "Londres"', "zone = 'Londres' is not a time zone"),
        ("theme = 3", "dark, light, terminal"),
        ('ascii = "yes"', "true or false"),
        ('watch = ["x"]', "watch is not a setting"),
        ('watches = ["x=often"]', "watches: “x=often”"),
        ("mutes = [1]", "mutes = [1]"),
        ("[keys]\nevents = 1", "keys.events"),
        ('activities = ["tea"]', "[activities]"),
        ('[activities]\ntea = ["tea"]\nmutes = ["x"]', "put it above [activities]"),
    ],
)
def test_invalid_setting_is_named_in_error(path, text, message):
    path.write_text(text)
    with pytest.raises(InputError, match=f"settings.toml.*{re.escape(message)}"):
        load_preferences(path)
