import json
import re
import shlex
import subprocess
import sys
from importlib.metadata import version

import pytest
import typer

from trendtop.cli.app import COMMANDS, EXAMPLES, app


def test_version_matches_package_metadata(trendtop):
    assert trendtop("--version") == (0, f"trendtop {version('trendtop')}\n", "")


@pytest.mark.parametrize("name", COMMANDS)
def test_examples_appear_in_help_and_parse(trendtop, monkeypatch, name):
    monkeypatch.setenv("COLUMNS", "120")
    output = trendtop(name, "--help").out
    assert "Examples:" in output and EXAMPLES[name][-1] in output
    assert not re.search(r"<(bool|int|list|str)", output + trendtop("--help").out)
    for example in EXAMPLES[name]:
        typer.main.get_command(app).commands[name].make_context(name, shlex.split(example))


@pytest.mark.parametrize(
    ("command_line", "expected"),
    [
        ("ins", "inspect"),
        ("--spe", "--speed"),
        ("posts.csv --theme l", "light"),
        ("alerts posts.csv --sens", "--sensitivity"),
        ("inspect pos", ""),  # so that the shell offers files
    ],
)
def test_shell_completion(trendtop, monkeypatch, command_line, expected):
    monkeypatch.setenv("_TRENDTOP_COMPLETE", "complete_bash")
    monkeypatch.setenv("COMP_WORDS", f"trendtop {command_line}")
    monkeypatch.setenv("COMP_CWORD", str(len(command_line.split())))
    assert trendtop().out.strip() == expected


def test_options_override_settings(trendtop, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    (tmp_path / "trendtop").mkdir()
    (tmp_path / "trendtop/settings.toml").write_text(
        'zone = "Asia/Tokyo"\nwatches = ["fog"]\n[activities]\ncoffee = []\ntea = ["Kettle"]'
    )
    (posts := tmp_path / "posts.csv").write_text("time,text\n2024-05-14T09:00:00Z,kettle fog")

    def get_offset_and_counts(*options):
        snapshot = json.loads(trendtop("analyze", posts, *options).out.splitlines()[0])
        counts = {series["name"]: series["observed"] for series in snapshot["rhythms"]}
        return snapshot["time"][-6:], *map(counts.get, ("fog", "rain", "tea", "coffee"))

    assert get_offset_and_counts() == ("+09:00", 1, None, 1, None)
    options = "--tz", "UTC", "--watch", "rain", "--activity", "tea=teapot"
    assert get_offset_and_counts(*options) == ("+00:00", 1, 0, 0, None)


@pytest.mark.parametrize("line", ['keys.paws = "p"', 'activities.tea = "the"'])
def test_invalid_key_or_activity_is_named_in_error(trendtop, tmp_path, monkeypatch, line):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    for stream in (sys.stdout, sys.stderr):
        monkeypatch.setattr(stream, "isatty", lambda: True)
    (tmp_path / "trendtop").mkdir()
    (tmp_path / "trendtop/settings.toml").write_text(line)
    code, _, err = trendtop()
    assert (code, "settings" in err, line.split()[0] in err) == (2, True, True)


def test_help_imports_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "trendtop", "--help"]
    stderr = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    modules = {line.rpartition("|")[2].strip() for line in stderr.splitlines()}
    assert "typer" in modules
    assert not modules & {"polars", "numpy", "textual", "asyncssh"}
