"""Link prediction: suggests follows, scores pairs of accounts, and evaluates the models."""

from difflib import get_close_matches
from pathlib import Path

import numpy as np
import polars as pl

from analytics.accounts.follow_graph import UNKNOWN_ACCOUNT, FollowGraph, extract_interactions
from analytics.core.arrays import IntArray
from replay.core.errors import InputError
from replay.engine.config import ReplayConfig
from replay.readers.auxiliary.follows import FOLLOW_COLUMNS, read_pairs
from trendtop.services.inputs import INFERRED_GRAPH_MESSAGE, open_recording, read_follow_table
from trendtop.services.reporter import Reporter
from trendtop.services.results import (
    FollowEvaluationResult,
    FollowSuggestions,
    ScoredPairs,
    SplitMethod,
)
lazy from analytics.accounts.link_prediction.evaluation import (
    evaluate_models,
    hold_out_test_pairs,
    remove_test_follows,
)
lazy from analytics.accounts.link_prediction.features import PairFeatureExtractor
lazy from analytics.accounts.link_prediction.holdout import LabeledPairs, is_dated
lazy from analytics.accounts.link_prediction.model import FollowModel, fit_follow_model
lazy from analytics.accounts.link_prediction.suggestions import suggest_follows


def predict_account_follows(
    config: ReplayConfig,
    follows_path: Path | None,
    account_name: str | None,
    max_rows: int,
    reporter: Reporter,
) -> FollowSuggestions:
    """Predict new follows of and by `account_name`, which defaults to the most followed account."""
    posts, graph = _load_posts_and_graph(config, follows_path, None, reporter)
    if account_name and config.pseudonymizer:
        account_name = config.pseudonymizer.mask_name(account_name)
    if account_name is None:
        reporter.log_message("Showing the most followed account; --account NAME selects another.")
        account = int(np.bincount(graph.followee).argmax())
    else:
        account = resolve_account(graph, account_name)
    extractor, model = _fit_model(posts, graph, reporter)
    followers, followees = (
        suggest_follows(extractor, model, account, as_followee, max_rows)
        for as_followee in (True, False)
    )
    return FollowSuggestions(graph.names[account], followers, followees, graph.inferred)


def score_follow_pairs(
    config: ReplayConfig, follows_path: Path | None, pairs_path: Path, reporter: Reporter
) -> ScoredPairs:
    pairs = _read_pair_table(pairs_path, config, reporter, is_labeled=False)
    posts, graph = _load_posts_and_graph(config, follows_path, pairs, reporter)
    extractor, model = _fit_model(posts, graph, reporter)
    follower, followee = _resolve_pair_ids(extractor, pairs, reporter)
    scores = np.where(follower == followee, 0, model.score_pairs(extractor, follower, followee))
    return ScoredPairs(pairs.with_columns(p=scores.round(6)), graph.inferred)


def evaluate_follows(
    config: ReplayConfig, follows_path: Path | None, pairs_path: Path | None, reporter: Reporter
) -> FollowEvaluationResult:
    """Test on the labeled pairs of `pairs_path` or, if it is None, on held-out follows."""
    pairs = _read_pair_table(pairs_path, config, reporter, is_labeled=True) if pairs_path else None
    posts, graph = _load_posts_and_graph(config, follows_path, pairs, reporter)
    split_method: SplitMethod
    with reporter.show_progress("Scoring"):
        extractor = PairFeatureExtractor.from_posts(posts, graph)
        if pairs is None:
            test_pairs = hold_out_test_pairs(extractor)
            split_method = "time" if is_dated(graph) else "random"
        else:
            ids = _resolve_pair_ids(extractor, pairs, reporter)
            labeled_pairs = LabeledPairs(extractor, *ids, pairs["follows"].to_numpy())
            test_pairs, split_method = remove_test_follows(labeled_pairs), "pairs"
        models = test_pairs and evaluate_models(test_pairs)
    if not (test_pairs and models):
        raise InputError("Too few follows for a training set and a test set. Use a larger graph.")
    return FollowEvaluationResult(len(test_pairs.labels), split_method, graph.inferred, models)


def resolve_account(graph: FollowGraph, name: str) -> int:
    """Return the account's id, or raise an error that suggests the closest name."""
    if (account := int(graph.get_ids(pl.Series([name]))[0])) != UNKNOWN_ACCOUNT:
        return account
    name = name.strip().lstrip("@").lower()
    matches = get_close_matches(name, graph.names.filter(graph.names.str.starts_with(name[:2])), 1)
    hint = f"Did you mean @{matches[0]}?" if matches else "Check the value of --account."
    raise InputError(f"@{name} is in neither the posts nor the graph. {hint}")


def _load_posts_and_graph(
    config: ReplayConfig, follows_path: Path | None, pairs: pl.DataFrame | None, reporter: Reporter
) -> tuple[pl.LazyFrame, FollowGraph]:
    """The graph has an id for every author and for every account in `pairs`."""
    follows = read_follow_table(follows_path, config, reporter)
    store = open_recording(config, reporter)
    posts = store.scan_posts(config.start_timestamp, config.end_timestamp)
    if "author" not in store.summary.fields:
        if follows is None:
            raise InputError(
                "This recording has no authors, so follows cannot be inferred. "
                "Pass --column author=NAME, or a graph with --follows."
            )
        reporter.log_message("This recording has no authors, so only the graph is used.")
    authors = posts.select(pl.col("author").unique()).collect().to_series()
    names = pl.concat([authors, *(() if pairs is None else pairs.select(FOLLOW_COLUMNS))])
    edges = extract_interactions(posts) if follows is None else follows
    graph = FollowGraph.from_pairs(edges, names, follows is None)
    if config.end_timestamp is not None:
        graph = graph.filter_before(config.end_timestamp)
    if not len(graph.follower):
        raise InputError(
            f"{follows_path} has no follow of one account by another in this period."
            if follows_path
            else "No post reposts, replies to or mentions another account. Pass --follows FILE."
        )
    if graph.inferred:
        reporter.log_message(INFERRED_GRAPH_MESSAGE)
    elif (
        authors.count()
        and not np.isin(graph.get_ids(authors), [graph.follower, graph.followee]).any()
    ):
        reporter.log_message(
            f"No author of these posts is in {follows_path}. Check that both use the same names."
        )
    return posts, graph


def _read_pair_table(
    path: Path, config: ReplayConfig, reporter: Reporter, *, is_labeled: bool
) -> pl.DataFrame:
    pairs, skipped_count = read_pairs(path, is_labeled)
    if skipped_count:
        reporter.log_message(f"Skipped {skipped_count:,} rows of {path} that are not valid pairs.")
    return config.pseudonymizer.mask_follows(pairs) if config.pseudonymizer else pairs


def _resolve_pair_ids(
    extractor: PairFeatureExtractor, pairs: pl.DataFrame, reporter: Reporter
) -> tuple[IntArray, IntArray]:
    follower, followee = (extractor.graph.get_ids(pairs[column]) for column in FOLLOW_COLUMNS)
    is_unknown = ~extractor.is_observed
    if (is_unknown[follower] & is_unknown[followee]).all():
        raise InputError("No account of --pairs is in the posts or the graph. Check the names.")
    if unknown_count := (is_unknown[follower] | is_unknown[followee]).sum():
        reporter.log_message(
            f"{unknown_count:,} pairs name an account with no posts or follows; "
            "their p is unreliable."
        )
    return follower, followee


def _fit_model(
    posts: pl.LazyFrame, graph: FollowGraph, reporter: Reporter
) -> tuple[PairFeatureExtractor, FollowModel]:
    with reporter.show_progress("Fitting"):
        extractor = PairFeatureExtractor.from_posts(posts, graph)
        model = fit_follow_model(extractor)
    if not model.layers:
        reporter.log_message("Too few follows to train on, so p comes from a heuristic.")
    return extractor, model
