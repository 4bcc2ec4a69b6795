"""Times `spread` and `follows` on 1M posts and 5M follows, relative to `analyze --every 1h`.

usage: python benchmarks/account_models.py [SCALE | recovery]

The input is generated. Its "extreme" variant adds a link with 100,000 sharers, and an account with
a million followers that shares 1% of links. Each time is for one process with a warm cache.
`recovery` measures how well each diffusion model recovers the parameters of a small simulation.
"""

import sys
import tempfile
from pathlib import Path

from timing import time_python, time_trendtop

# Lazy, since the timed child processes inherit this one's peak memory.
lazy import numpy as np
lazy import polars as pl

lazy from analytics.accounts.diffusion.evaluation import DiffusionEvaluation
lazy from analytics.accounts.diffusion.galuba_model import (
    MODEL_VARIANTS,
    GalubaModel,
    sample_training_cases,
)
lazy from analytics.accounts.follow_graph import build_follow_graph
lazy from samples.diffusion import simulate_diffusion

COMMANDS = "spread", "spread --account u1", "follows --account u1"


def generate_inputs(directory: Path, scale: float) -> None:
    data = simulate_diffusion(*(round(count * scale) for count in (200_000, 5_000_000, 62_000)))
    posts, follows = data.posts.select("time", "author", "text"), data.follows.drop("influence")
    hub_followers = pl.select(follower=pl.format("u{}", pl.int_range(round(1_000_000 * scale))))
    viral_posts = posts.gather_every(10).with_columns(text=pl.lit("https://example.org/huge"))
    viral_posts = viral_posts.with_columns(author=hub_followers.to_series().head(len(viral_posts)))
    hub_posts = posts.unique("text", maintain_order=True, keep="first").gather_every(100)
    variants = {
        "plain": (posts, follows),
        "extreme": (
            pl.concat([posts, viral_posts, hub_posts.with_columns(author=pl.lit("hub"))]),
            pl.concat([follows, hub_followers.with_columns(followee=pl.lit("hub"))]),
        ),
    }
    rng, letters = np.random.default_rng(0), list("aeioubdgklmnprst")
    vocabulary = pl.Series(["".join(rng.choice(letters, 6)) for _ in range(20_000)])
    for name, (posts, follows) in variants.items():
        words = (pl.lit(vocabulary[rng.zipf(1.2, len(posts)) % len(vocabulary)]) for _ in range(8))
        posts = posts.with_columns(text=pl.concat_str(*words, "text", separator=" "))
        posts.write_csv(directory / f"{name}.csv")
        follows.write_csv(directory / f"{name}-follows.csv")
        print(f"{name}: {len(posts):,} posts, {len(follows):,} follows", file=sys.stderr)


def print_timings(scale: str) -> None:
    with tempfile.TemporaryDirectory() as directory:
        time_python(__file__, "generate", directory, scale)
        print(f"{'input':9}{'command':22}{'seconds':>9}{'/ analyze':>11}{'peak MB':>9}")
        for name in "plain", "extreme":
            posts, follows = Path(directory, f"{name}.csv"), Path(directory, f"{name}-follows.csv")
            time_trendtop("inspect", posts, cache_directory=directory)
            baseline, _ = time_trendtop("analyze", posts, "--every=1h", cache_directory=directory)
            for command in COMMANDS:
                arguments = *command.split(), posts, "--follows", follows
                seconds, megabytes = time_trendtop(*arguments, cache_directory=directory)
                print(
                    f"{name:9}{command:22}{seconds:9.1f}{seconds / baseline:11.1f}{megabytes:9.0f}"
                )


def print_parameter_recovery() -> None:
    data = simulate_diffusion(account_count=1000, follow_count=10_000, link_count=2000)
    posts = data.posts.lazy()
    evaluation = DiffusionEvaluation.from_posts(posts, build_follow_graph(posts, data.follows))
    history = evaluation.history
    true_influence = data.get_true_influence(history.graph)
    estimates, cases = {"default": history.influence}, sample_training_cases(history)
    for name, variant in MODEL_VARIANTS.items():
        estimates[name] = GalubaModel.from_history(variant, history).fit(*cases).influence
    print(f"\n{'model':25}{'influence r':>12}{'precision':>11}{'recall':>8}{'false pos.':>12}")
    for name, score in evaluation.evaluate_models():
        r = f"{np.corrcoef(true_influence, estimates[name])[0, 1]:.2f}" if name in estimates else ""
        metrics = f"{score.precision:11.2f}{score.recall:8.2f}{score.false_positive_rate:12.3f}"
        print(f"{name:25}{r:>12}{metrics}")


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["generate", directory, scale]:
            generate_inputs(Path(directory), float(scale))
        case ["recovery"]:
            print_parameter_recovery()
        case arguments:
            print_timings(arguments[0] if arguments else "1")
            print_parameter_recovery()
