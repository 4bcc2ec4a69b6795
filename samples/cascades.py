"""Simulates responses as a branching process on the follow graph, one generation at a time.

A follower responds with a probability of about the post's `virality` times its author's
`influence`, after a log-normal delay with the follower's own median. A repost's parent is the post
that exposed its author, so reposts form trees rather than stars.
"""

import numpy as np
import polars as pl

from analytics.core.arrays import IntArray
from samples.population import Population

RESPONSES_PER_REPOST = {"repost": 1.0, "reply": 0.4, "quote": 0.08}
# The forms that each can respond to, besides originals and quotes. A repost has no text of its own.
EXTRA_PARENT_FORMS = {"repost": ["repost"], "reply": ["reply"], "quote": []}
SATURATION_REPOSTS = 12  # above this, replies and quotes grow logarithmically with reposts
MAX_RESPONSE_VIRALITY = 0.75  # subcritical, so that every cascade ends
DELAY_SIGMA = 1.2  # log-normal
# A "retort" is a reply within a conversation. These are the probabilities that the author of a
# post's parent answers it, by the post's form.
RETORT_PROBABILITIES = {"reply": 0.25, "retort": 0.55}
RETORT_DELAY_FACTOR = 0.3  # participants in a conversation are already online


def simulate_cascades(
    originals: pl.DataFrame, population: Population, rng: np.random.Generator
) -> pl.DataFrame:
    """Return `originals` and their responses, with the indices `row`, `parent` and `source`.

    `source` is the post that supplies the text: the post itself, unless it is a repost.
    """
    generation = originals.with_columns(
        row=pl.int_range(pl.len()),
        parent=pl.lit(None, pl.Int64),
        addressee=pl.lit(None, pl.Int64),
        source=pl.int_range(pl.len()),
    )
    generations, row_count = [generation], len(generation)
    sharers = generation.select("source", "account")
    while len(generation):
        responses = pl.concat(
            [_sample_responses(generation, form, population, rng) for form in RESPONSES_PER_REPOST]
            + [_sample_retorts(generation, population, rng)]
        )
        is_repost = pl.col("form") == "repost"
        reposts = (
            responses.filter(is_repost)
            .unique(["source", "account"], keep="first", maintain_order=True)
            .join(sharers, on=["source", "account"], how="anti", maintain_order="left")
        )
        generation = (
            pl.concat([reposts, responses.filter(~is_repost)])
            .with_columns(row=pl.int_range(pl.len()) + row_count)
            .with_columns(
                source=pl.when(is_repost).then("source").otherwise("row"),
                link=pl.when(is_repost).then("link"),
            )
        )
        sharers = pl.concat([sharers, generation.select("source", "account")])
        generations.append(generation)
        row_count += len(generation)
    return pl.concat(generations)


def _sample_responses(
    posts: pl.DataFrame, form: str, population: Population, rng: np.random.Generator
) -> pl.DataFrame:
    parent_forms = ["post", "headline", "quote", *EXTRA_PARENT_FORMS[form]]
    posts = posts.filter(pl.col("form").is_in(parent_forms))
    authors, influence = posts["account"].to_numpy(), population.accounts["influence"].to_numpy()
    reach = population.count_followers(authors) * influence[authors]
    expected = posts["virality"].to_numpy() * reach
    if form != "repost":
        expected = SATURATION_REPOSTS * np.log1p(expected / SATURATION_REPOSTS)
    counts = rng.poisson(expected * RESPONSES_PER_REPOST[form])
    parents = posts[np.repeat(np.arange(len(posts)), counts)]
    followers = population.sample_followers(parents["account"].to_numpy(), rng)
    is_retort = (pl.col("form") == "reply") & (form == "reply")
    return _create_responses(parents, followers, 1, population, rng).with_columns(
        form=pl.when(is_retort).then(pl.lit("retort")).otherwise(pl.lit(form))
    )


def _sample_retorts(
    posts: pl.DataFrame, population: Population, rng: np.random.Generator
) -> pl.DataFrame:
    probability = pl.col("form").replace_strict(RETORT_PROBABILITIES, default=0.0)
    addresses_resident = pl.col("addressee") >= population.outlet_count
    parents = posts.filter(probability > pl.Series(rng.random(len(posts))), addresses_resident)
    authors = parents["addressee"].to_numpy()
    retorts = _create_responses(parents, authors, RETORT_DELAY_FACTOR, population, rng)
    return retorts.with_columns(form=pl.lit("retort"))


def _create_responses(
    parents: pl.DataFrame,
    authors: IntArray,
    delay_factor: float,
    population: Population,
    rng: np.random.Generator,
) -> pl.DataFrame:
    median = delay_factor * population.accounts["delay"].to_numpy()[authors]
    delays = np.ceil(rng.lognormal(np.log(median), DELAY_SIGMA)).astype(np.int64)
    return parents.with_columns(
        offset=pl.col("offset") + pl.Series(delays),
        account=pl.Series(authors),
        virality=pl.col("virality").clip(upper_bound=MAX_RESPONSE_VIRALITY),
        parent="row",
        addressee="account",
    ).filter(pl.col("account") >= population.outlet_count)
