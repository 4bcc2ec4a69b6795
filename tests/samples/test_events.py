from datetime import timedelta

import polars as pl

from samples.scenario import read_scenario

HOUR = timedelta(hours=1)


def get_originals(simulation, event):
    return simulation.posts.filter(pl.col("id").is_in(event.post_ids))


def match_keywords(event):
    return pl.col("text").str.contains(rf"(?i)\b({'|'.join(event.keywords)})")


def test_about_four_events_per_day_with_wide_size_range(simulation):
    sizes = [len(event.post_ids) for event in simulation.ground_truth.events]
    assert 4 * 12 <= len(sizes) <= 5 * 12
    assert min(sizes) < 30
    assert max(sizes) > 2000


def test_event_posts_contain_keywords_with_varied_authors_and_texts(simulation):
    for event in simulation.ground_truth.events:
        posts = get_originals(simulation, event)
        assert len(posts) == len(event.post_ids) <= event.size
        assert posts["time"][0] == event.onset
        assert posts.filter(~match_keywords(event))["text"].to_list() == []
        assert min(posts["author"].n_unique(), posts["text"].n_unique()) > 0.5 * len(posts)


def test_aspects_appear_in_specified_order(simulation):
    for event in simulation.ground_truth.events:
        assert [a.name for a in event.aspects] == list(read_scenario().events[event.name].aspects)


def test_breaking_events_rise_faster_than_scheduled_ones(simulation):
    for event in simulation.ground_truth.events:
        spec, times = read_scenario().events[event.name], get_originals(simulation, event)["time"]
        early_fraction = (times < event.onset + spec.duration_hours * HOUR / 4).mean()
        if event.kind == "scheduled":
            assert event.onset < spec.start_time - HOUR
            assert early_fraction < 0.1
        else:
            assert event.onset == spec.start_time
            assert early_fraction > 0.15


def test_second_peak_exceeds_preceding_hour(simulation):
    event = next(
        event for event in simulation.ground_truth.events if event.name == "bridge collision"
    )
    second_peak = event.onset + read_scenario().events[event.name].second_peak_hours * HOUR
    times = get_originals(simulation, event)["time"]
    assert (
        times.is_between(second_peak, second_peak + HOUR).sum()
        > 2 * times.is_between(second_peak - HOUR, second_peak).sum()
    )
