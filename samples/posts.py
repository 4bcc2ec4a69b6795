"""Simulated posts: first a skeleton with a time, author and topic, and later its text."""

import numpy as np
import polars as pl

from analytics.core.arrays import FloatArray, IntArray
from samples.grammar import Grammar
from samples.population import Population

SKELETON_SCHEMA = pl.Schema(
    {
        "offset": pl.Int64(),  # seconds since `scenario.START`
        "account": pl.Int64(),
        "topic": pl.String(),
        "form": pl.String(),  # post or headline; cascades add repost, reply, quote and retort
        "virality": pl.Float64(),  # expected reposts if an average account posts it
        "link": pl.String(),
        "event_index": pl.Int64(),  # into the list of `ScheduledEvent`
    }
)

VIRALITY_SIGMA = 1.3  # log-normal, for heavy-tailed cascade sizes

LOWER_CASE_ACCOUNT_INTERVAL = 5  # every fifth account writes only in lower case
UPPER_CASE_FRACTION = 0.006
# Templates always use "a". The word lists avoid words such as "umbrella" and "hour".
ARTICLE_CORRECTIONS = {f"{a} {vowel}": f"{a}n {vowel}" for a in (" a", "A") for vowel in "aeio"}


def create_skeletons(
    offsets: FloatArray, accounts: IntArray, **columns: pl.Expr | pl.Series
) -> pl.DataFrame:
    defaults = {"form": pl.lit("post"), "link": pl.lit(None), "event_index": pl.lit(None)}
    table = pl.DataFrame({"offset": offsets, "account": accounts})
    table = table.with_columns(**defaults | columns)
    return table.select(SKELETON_SCHEMA.names()).cast(SKELETON_SCHEMA)


def sample_virality(mean: float, count: int, rng: np.random.Generator) -> pl.Series:
    return pl.Series(mean * rng.lognormal(-(VIRALITY_SIGMA**2) / 2, VIRALITY_SIGMA, count))


def sample_links(host: str, count: int, rng: np.random.Generator) -> pl.Series:
    return f"https://{host}.example/" + pl.Series(rng.integers(10**6, 10**7, count)).cast(pl.String)


def generate_post_texts(
    posts: pl.DataFrame, grammar: Grammar, population: Population, rng: np.random.Generator
) -> pl.Series:
    """Return the text of each row of `posts`, the result of `simulate_cascades`."""
    form, text = pl.col("form"), pl.col("text")
    authored = posts.filter(form != "repost")
    rule = pl.when(form == "retort").then(form).otherwise(pl.format("{}.{}", "topic", form))
    handles = population.accounts["author"]
    authored = authored.with_columns(
        text=grammar.generate_texts(authored.select(rule).to_series(), rng),
        mentioned=handles[population.sample_authors(len(authored), rng)],
        addressee=handles[authored["addressee"]],
        is_upper_case=rng.random(len(authored)) < UPPER_CASE_FRACTION,
    )
    before, after = (text.str.split_exact("@friend", 1).struct[side] for side in (0, 1))
    with_mention = pl.concat_str(before, "@" + pl.col("mentioned") + after, ignore_nulls=True)
    corrected = with_mention.str.replace_many(
        list(ARTICLE_CORRECTIONS), list(ARTICLE_CORRECTIONS.values())
    )
    styled = (
        pl.when(form == "headline")
        .then(text)
        .when(pl.col("account") % LOWER_CASE_ACCOUNT_INTERVAL == 0)
        .then(text.str.to_lowercase())
        .when(pl.col("is_upper_case") & ~text.str.contains("@", literal=True))
        .then(text.str.to_uppercase())
        .otherwise(text)
    )
    reply_prefix = pl.when(form.is_in(["reply", "retort"])).then("@" + pl.col("addressee"))
    sources = authored.with_columns(text=corrected).select(
        source="row",
        source_author=handles[authored["account"]],
        text=pl.concat_str(reply_prefix, styled, "link", separator=" ", ignore_nulls=True),
    )
    repost_text = pl.format("RT @{}: {}", "source_author", text)
    return (
        posts.join(sources, on="source", maintain_order="left")
        .select(pl.when(form == "repost").then(repost_text).otherwise(text))
        .to_series()
    )
