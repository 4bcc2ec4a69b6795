import polars as pl
import pytest
from msgspec import json

from replay.core.errors import InputError
from replay.engine.driver import replay_store
from tests.support.tui_recording import generate_tweets, write_jsonl
from trendtop.cli.monitor_options import MonitorOptions


def compute_snapshots(options):
    config = options.build_replay_config()
    return pl.concat(replay_store(config.open_store(), config))


def test_mask_changes_names_but_no_counts(tmp_path):
    path = write_jsonl(tmp_path / "keeper.jsonl", generate_tweets())
    (words_path := tmp_path / "words").write_text("Lighthouse")
    options = {"files": [path], "step": "10m", "watch_terms": ["@visitor7"]}
    unmasked = compute_snapshots(MonitorOptions(**options))
    masked = compute_snapshots(MonitorOptions(**options, hide=words_path))
    for column, field in ("events", "count"), ("cascades", "size"), ("rhythms", "observed"):
        counts = pl.col(column).list.eval(pl.element().struct[field]).list.sort()
        assert unmasked.select(counts.list.sum().sum()).item() > 0
        assert masked.select(counts).equals(unmasked.select(counts))
    for name in b"keeper", b"sailor", b"resident", b"visitor", b"lighthouse":
        assert name in json.encode(unmasked.to_dicts())
        assert name not in json.encode(masked.to_dicts())
    assert "keeper" not in MonitorOptions([path], mask=True).build_display_options().name


def test_mask_applies_to_saved_terms_and_disables_saving(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    (tmp_path / "trendtop").mkdir()
    (tmp_path / "trendtop/settings.toml").write_text('watches = ["@zelda"]\nmutes = ["@zelda"]')
    options = MonitorOptions([tmp_path], mask=True)
    config, preferences = options.build_replay_config(), options.build_screen_preferences()
    pseudonym = config.pseudonymizer.mask_term("@zelda")
    assert preferences.mutes == (pseudonym,) == (config.settings.rules[0].name,)
    assert (preferences.watches, preferences.store) == ((), None)


def test_locked_error_contains_no_path(trendtop, tmp_path):
    assert "secret.csv" in trendtop(tmp_path / "secret.csv").err
    locked = trendtop(tmp_path / "secret.csv", "--locked")
    assert locked.code == 2 and "secret" not in locked.err and "--locked" in locked.err


def test_sample_has_follow_graph_and_invalid_graph_is_rejected_at_startup(tmp_path):
    options = MonitorOptions()
    options.build_display_options()
    assert options.build_replay_config().follow_graph_path.name == "riverton-follows.csv.zst"
    (invalid_path := tmp_path / "invalid.csv").write_text("from,to\na,b\n")
    with pytest.raises(InputError, match="follows"):
        MonitorOptions([tmp_path], follows=invalid_path).build_replay_config()
