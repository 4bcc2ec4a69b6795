"""Causality, determinism and bounded state, for every registered analyzer."""

import importlib
import inspect
import os
import pickle
import pkgutil
import subprocess
import sys
from itertools import pairwise

import msgspec
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import analytics
from analytics.api.analyzer import AnalysisSettings, Analyzer
from analytics.api.snapshot import Snapshot
from analytics.core.times import DAY, HOUR
from analytics.query.rules import Rule
from analytics.query.terms import Activity
from analytics.registry import ANALYZERS
from replay.engine.batching import iter_batches
from replay.engine.config import ReplayConfig
from replay.engine.driver import Engine, replay_store
from replay.engine.priors import read_prior
from replay.engine.state_codec import StateCodec
from tests.analytics.cascades.cascade_factories import limit_calibration_memory
from tests.support.stream_factories import (
    BRIDGE_WORDS,
    FOOTBALL_WORDS,
    make_background_posts,
    make_event_posts,
    make_responses,
    merge_posts,
    run_engine,
)

PRIOR = read_prior()
ALERT_SETTINGS = {
    "rules": (Rule.from_term("bridge", 10), Rule.from_term("derby", 5), Rule.from_term("rovers")),
    "activities": (Activity("diving", ("divers", "barge")),),
    "sensitivity": 5,
}


def make_stream(seed, gap_seconds=0):
    """Return 30 hours with events and cascades, and 5 more hours after `gap_seconds`."""
    resume_offset = 30 * HOUR + gap_seconds
    originals = merge_posts(
        make_background_posts(30, seed=seed),
        make_event_posts(20 * HOUR, BRIDGE_WORDS, count=90, minutes=200, seed=seed),
        make_event_posts(21 * HOUR, FOOTBALL_WORDS, seed=seed),
        make_event_posts(29 * HOUR, BRIDGE_WORDS, minutes=60, seed=seed),
        make_background_posts(5, seed=seed, start=resume_offset),
        make_event_posts(resume_offset + 2 * HOUR, FOOTBALL_WORDS, seed=seed),
    )
    return merge_posts(originals, make_responses(originals, 500, seed))


streams = st.builds(
    make_stream, st.integers(0, 99), st.sampled_from([0, 3 * HOUR, 9 * DAY, 400 * DAY])
)
options = st.fixed_dictionaries(
    {
        "step": st.sampled_from([60, 300, 2400, HOUR, 6 * HOUR]),
        "zone": st.sampled_from(["UTC", "America/New_York", "Asia/Kathmandu"]),
        "prior": st.sampled_from([PRIOR, {}]),
        "ranking": st.sampled_from(["surprise", "paper"]),
        **{name: st.just(value) for name, value in ALERT_SETTINGS.items()},
    }
)
fractions = st.floats(0, 1)


def test_every_analyzer_is_registered():
    names = [module.name for module in pkgutil.walk_packages(analytics.__path__, "analytics.")]
    classes = {
        member
        for name in names
        for _, member in inspect.getmembers(importlib.import_module(name), inspect.isclass)
        if hasattr(member, "process_batch") and member.__module__ == name
    }
    assert classes - {Analyzer} == set(ANALYZERS)


def test_stream_exercises_every_snapshot_field():
    frame = run_engine(make_stream(0, 3 * HOUR), prior=PRIOR, **ALERT_SETTINGS)
    assert set(frame.columns) == set(Snapshot.__struct_encode_fields__)
    parsed = msgspec.convert(frame.to_dicts(), list[Snapshot])
    for field in Snapshot.__struct_fields__:
        assert len({getattr(snapshot, field) for snapshot in parsed}) > 10, field


@settings(max_examples=12)
@given(streams, options, fractions)
def test_truncating_the_input_changes_no_earlier_snapshot(posts, options, fraction):
    prefix = run_engine(posts[: 1 + int(fraction * len(posts))], **options)[:-1]
    assert_frame_equal(prefix, run_engine(posts, **options)[: len(prefix)], check_exact=True)


@settings(max_examples=12)
@given(streams, options, st.lists(fractions, min_size=3, max_size=12))
def test_output_is_independent_of_batch_sizes(posts, options, fractions):
    split_rows = [int(fraction * len(posts)) for fraction in fractions]
    assert_frame_equal(
        run_engine(posts, split_rows=split_rows, **options),
        run_engine(posts, **options),
        check_exact=True,
    )


@settings(max_examples=6)
@given(streams, options, st.lists(fractions, min_size=2, max_size=5))
def test_resuming_at_any_checkpoint_matches_an_uninterrupted_run(posts, options, fractions):
    analysis_settings = AnalysisSettings(**options)
    bounds = [0, *sorted(int(fraction * len(posts)) for fraction in fractions), len(posts)]
    frames = (posts[start:stop] for start, stop in pairwise(bounds))
    engine, snapshots = Engine(analysis_settings), []
    for batch in iter_batches(frames, analysis_settings.step):
        snapshots.append(engine.process_batch(batch))
        records = []
        StateCodec(Engine(analysis_settings), [Engine]).encode_state(engine, records.append)
        engine = StateCodec(Engine(analysis_settings), [Engine]).decode_state(records)
    assert_frame_equal(pl.concat(snapshots), run_engine(posts, **options), check_exact=True)


def test_single_step_batches_match_one_batch():
    posts = make_stream(1)
    options = {"step": 1200, "prior": PRIOR, **ALERT_SETTINGS}
    stepped = run_engine(posts, split_rows=range(len(posts)), **options)
    assert_frame_equal(stepped, run_engine(posts, **options), check_exact=True)


def write_csv(posts, path):
    posts.select("id", "time", "author", "text", "reply_to", "repost_of").write_csv(path)
    return path


@settings(max_examples=4)
@given(streams, st.integers(0, 99), fractions)
def test_output_is_independent_of_order_files_and_duplicates(
    tmp_path_factory, posts, seed, fraction
):
    def replay_parts(*parts):
        directory = tmp_path_factory.mktemp("parts")
        paths = tuple(write_csv(part, directory / f"{n}.csv") for n, part in enumerate(parts))
        config = ReplayConfig(paths, settings=AnalysisSettings(step=600, prior=PRIOR))
        return pl.concat(replay_store(config.open_store(), config))

    shuffled = posts.sample(fraction=1, shuffle=True, seed=seed)
    split_row = 100 + int(fraction * (len(posts) - 200))
    assert_frame_equal(
        replay_parts(shuffled[:split_row], shuffled[split_row - 100 :]),
        replay_parts(posts),
        check_exact=True,
    )


def test_output_is_independent_of_thread_count(tmp_path):
    command = [
        sys.executable,
        "-m",
        "trendtop",
        "analyze",
        write_csv(make_stream(2), tmp_path / "posts.csv"),
    ]

    def run_with_threads(threads):
        names = "POLARS_MAX_THREADS", "OPENBLAS_NUM_THREADS", "PYTHONHASHSEED"
        env = (
            os.environ | dict.fromkeys(names, threads) | {"XDG_CACHE_HOME": str(tmp_path / threads)}
        )
        return subprocess.run(command, env=env, capture_output=True, check=True).stdout

    assert run_with_threads("1") == run_with_threads("7") != b""


def measure_state_bytes(state):
    """Frames use `estimated_size`, because a pickled frame may include unreferenced strings."""
    total_bytes = 0

    class SizePickler(pickle.Pickler):
        def persistent_id(self, value):
            nonlocal total_bytes
            if isinstance(value, pl.DataFrame | pl.Series):
                total_bytes += value.estimated_size()
                return 0
            return None

    class CountingFile:
        def write(self, data):
            nonlocal total_bytes
            total_bytes += memoryview(data).nbytes

    SizePickler(CountingFile()).dump(state)
    return total_bytes


@pytest.fixture(scope="module")
def state_sizes():
    """Each analyzer's size every six days, in a stream with new words and accounts each day."""

    def make_day(number):
        words = [f"{word}{chr(97 + number % 26)}{chr(97 + number // 26)}x" for word in BRIDGE_WORDS]
        originals = merge_posts(
            make_background_posts(24, 12, start=number * DAY),
            make_event_posts(number * DAY + 9 * HOUR, words),
        )
        posts = merge_posts(originals, make_responses(originals[:200], 60, number))
        return posts.with_columns(
            pl.col("author") + f"_{number}", pl.col("text") + f" day{number}x"
        )

    posts = merge_posts(*map(make_day, range(84)))
    engine = Engine(AnalysisSettings(step=HOUR, prior=PRIOR))
    samples = []
    with pytest.MonkeyPatch.context() as patch:
        limit_calibration_memory(patch)
        for batch in iter_batches(posts.iter_slices(len(posts) // 14), HOUR):
            engine.process_batch(batch)
            samples.append([measure_state_bytes(analyzer) for analyzer in engine.analyzers])
    return dict(zip(ANALYZERS, zip(*samples[:14], strict=True), strict=True))


@pytest.mark.parametrize("analyzer", ANALYZERS)
def test_state_size_is_bounded(state_sizes, analyzer):
    assert max(state_sizes[analyzer][-4:]) <= 1.1 * max(state_sizes[analyzer][:7])


def test_long_gap_has_no_snapshots():
    times = run_engine(make_stream(0, gap_seconds=400 * DAY), step=60)["time"]
    assert len(times) < 42 * 60
    assert times.diff().max().days == 399
