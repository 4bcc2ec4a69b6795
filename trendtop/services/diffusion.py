"""Predicts who will share what, and evaluates the diffusion models."""

from dataclasses import dataclass, replace
from pathlib import Path

import msgspec
import numpy as np
import polars as pl

from analytics.accounts.coordination import find_coordinated_groups
from analytics.accounts.diffusion.evaluation import MIN_ADOPTIONS, DiffusionEvaluation
from analytics.accounts.diffusion.predictor import DiffusionPredictor
from analytics.accounts.diffusion.seed_selection import uses_succession_graph
from analytics.accounts.diffusion.shares import Shares
from analytics.accounts.diffusion.summary import summarize_history
from analytics.accounts.follow_graph import FollowGraph, build_follow_graph
from replay.core.errors import InputError
from replay.engine.config import ReplayConfig
from trendtop.services import results
from trendtop.services.follows import resolve_account
from trendtop.services.inputs import INFERRED_GRAPH_MESSAGE, open_recording, read_follow_table
from trendtop.services.reporter import Reporter

RECENT_SHARE_FRACTION = 0.02  # the trending item is the most frequent among these latest shares
OVERVIEW_SEED_COUNT = 5
NO_SHARES_MESSAGE = "No post here has a link or is a repost, so nothing spreads."


@dataclass(frozen=True)
class DiffusionRequest:
    """The sections to compute. With all defaults, it requests an overview."""

    link: str | None = None
    account: str | None = None
    seed_count: int | None = None
    include_automated: bool = False
    include_summary: bool = False
    include_coordinated: bool = False


def predict_diffusion(
    config: ReplayConfig,
    follows_path: Path | None,
    request: DiffusionRequest,
    max_rows: int,
    reporter: Reporter,
) -> results.DiffusionResult:
    if pseudonymizer := config.pseudonymizer:
        link = request.link and pseudonymizer.mask_term(request.link.strip())
        account = request.account and pseudonymizer.mask_name(request.account)
        request = replace(request, link=link, account=account)
    posts, graph = _load_posts_and_graph(config, follows_path, reporter)
    result = results.DiffusionResult(graph.inferred)
    uses_graph = request != DiffusionRequest(include_coordinated=True)
    with reporter.show_progress("Fitting"):
        if uses_graph:
            predictor = DiffusionPredictor(posts, graph)
            result = _compute_sections(predictor, request, max_rows, reporter)
        if request.include_coordinated:
            groups = find_coordinated_groups(posts)
            result.coordinated = results.CoordinatedGroups(len(groups), groups[:max_rows])
    if uses_graph and graph.inferred:
        reporter.log_message(INFERRED_GRAPH_MESSAGE)
    return result


def _compute_sections(
    predictor: DiffusionPredictor, request: DiffusionRequest, max_rows: int, reporter: Reporter
) -> results.DiffusionResult:
    """Validates the whole request before any model is fitted."""
    history, is_overview = predictor.history, request == DiffusionRequest()
    graph, shares, seed_count = history.graph, history.shares, request.seed_count
    if (request.link, request.account) != (None, None) and not shares.links.count():
        raise InputError("No post here has a link. Omit --link and --account.")
    item = None if request.link is None else _resolve_link(shares, request.link)
    account = None if request.account is None else resolve_account(graph, request.account)
    if seed_count and not len(shares):
        raise InputError(f"{NO_SHARES_MESSAGE} Omit --seeds.")
    if is_overview and len(shares):
        item, seed_count = _find_trending_item(shares), OVERVIEW_SEED_COUNT
    elif is_overview:
        reporter.log_message(NO_SHARES_MESSAGE)

    result = results.DiffusionResult(graph.inferred)
    if is_overview or request.include_summary:
        result.summary = summarize_history(history)
    if item is not None:
        sharers = predictor.get_sharers(item)
        rows = predictor.predict_next_sharers(sharers, max_rows)
        result.next_sharers = results.NextSharers(
            shares.links[item],
            sharers["author"][0],
            len(sharers),
            _convert_rows(rows, results.NextSharer),
        )
    if account is not None:
        links = _convert_rows(predictor.recommend_links(account, max_rows), results.RecommendedLink)
        result.links = results.RecommendedLinks(graph.names[account], links)
    if seed_count:
        seeds = _convert_rows(predictor.recommend_seeds(seed_count), results.SeedAccount)
        result.seeds = results.SeedAccounts(uses_succession_graph(history), seeds)
    if is_overview or request.include_automated:
        rows = predictor.find_automated_accounts()
        accounts = _convert_rows(rows.head(max_rows), results.AutomatedAccount)
        result.automated = results.AutomatedAccounts(len(rows), accounts)
    return result


def evaluate_diffusion(
    config: ReplayConfig, follows_path: Path | None, reporter: Reporter
) -> results.DiffusionEvaluationResult:
    posts, graph = _load_posts_and_graph(config, follows_path, reporter)
    with reporter.show_progress("Scoring"):
        evaluation = DiffusionEvaluation.from_posts(posts, graph)
        if not len(evaluation.test_shares):
            raise InputError(f"{NO_SHARES_MESSAGE} Use a recording that has either.")
        if not evaluation.has_enough_data:
            raise InputError(
                "Too few shares to score: the first 80% of the links and the last 20% must each "
                f"be reshared {MIN_ADOPTIONS} times. Use a longer recording."
            )
        models = dict(evaluation.evaluate_models())
    if graph.inferred:
        reporter.log_message(INFERRED_GRAPH_MESSAGE)
    return results.DiffusionEvaluationResult(
        len(evaluation.ranking_prefixes), len(evaluation.follower_pairs[1]), graph.inferred, models
    )


def _load_posts_and_graph(
    config: ReplayConfig, follows_path: Path | None, reporter: Reporter
) -> tuple[pl.LazyFrame, FollowGraph]:
    follows = read_follow_table(follows_path, config, reporter)
    store = open_recording(config, reporter)
    if "author" not in store.summary.fields:
        raise InputError(
            "This recording has no authors to attribute shares to. Pass --column author=NAME."
        )
    posts = store.scan_posts(config.start_timestamp, config.end_timestamp)
    graph = build_follow_graph(posts, follows).filter_before(config.get_time_range(store)[1] + 1)
    if follows is not None:
        authors = graph.get_ids(posts.select(pl.col("author").unique()).collect().to_series())
        if not np.isin(authors, np.r_[graph.follower, graph.followee]).any():
            raise InputError(
                "No author of these posts follows or is followed in --follows. "
                "Check that both use the same names, or omit it."
            )
    return posts, graph


def _resolve_link(shares: Shares, url: str) -> int:
    """Return the item index of `url`. The scheme, "www." and a trailing slash may differ."""
    if (item := shares.links.index_of(url.strip())) is None:
        item = _normalize_urls(shares.links).index_of(_normalize_urls(pl.Series([url.strip()]))[0])
    if item is None:
        example = shares.links[_find_trending_item(shares)]
        raise InputError(
            f"No post has the link {url}. Use a link from the posts, such as {example}"
        )
    return item


def _normalize_urls(urls: pl.Series) -> pl.Series:
    return urls.str.replace(r"(?i)^(https?://)?(www\.)?", "").str.strip_suffix("/")


def _find_trending_item(shares: Shares) -> int:
    """Return the link with the most recent shares or, if there are no links, the reposted post."""
    if shares.links.count():
        shares = shares.filter_rows(shares.links.is_not_null().to_numpy()[shares.item])
    is_recent = shares.timestamp >= np.quantile(shares.timestamp, 1 - RECENT_SHARE_FRACTION)
    return int(np.bincount(shares.item[is_recent]).argmax())


def _convert_rows[Row](rows: pl.DataFrame, row_type: type[Row]) -> list[Row]:
    rounded = rows.with_columns(pl.col(pl.Float64).round_sig_figs(4))
    return [msgspec.convert(row, row_type) for row in rounded.iter_rows(named=True)]
