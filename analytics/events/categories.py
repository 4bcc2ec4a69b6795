"""Assigns an event a category from labeled example texts: by word vectors, or by overlap."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import polars as pl

from analytics.core.arrays import IntArray
from analytics.semantics.word_table import MIN_INCIDENT_PROBABILITY, load_word_table
from analytics.text.tokenizer import tokenize_posts

DEFAULT_CATEGORY = "Other"
MIN_SIMILARITY = 0.26  # the cosine between an event and a category
MIN_WORD_PROBABILITY = 0.6  # P(category | word), for the word to count as evidence
# One unambiguous core word is enough evidence, and so are two subordinate words.
SUBORDINATE_WEIGHT = 0.5
MIN_EVIDENCE = 1

# The examples that are used when the user supplies none.
DEFAULT_EXAMPLES = {
    "Incident": """accident ambulance arrest arrested attack blast blaze bomb bombing bombs
        casualties collapse collapsed collision crash derailed emergency evacuated evacuation
        explosion explosions fire firefighters gunman hostage hostages injured killed manhunt murder
        police rescue rescued riot shooter shooting shots smoke stabbing suspect terror victims
        wounded""",
    "Weather": """aftershock blizzard bushfire cyclone drought earthquake eruption flood flooded
        flooding floods fog gales gusts hail haze heatwave hurricane lightning magnitude quake rain
        rainfall snow storm thunder thunderstorm tornado tsunami typhoon weather wildfire winds""",
    "Politics": """ballot campaign candidate coalition congress council debate democrats election
        government governor law legislation mayor minister ministers mp mps parliament policy
        politics poll polls president protest protesters referendum republicans resigns sanctions
        senate senator vote voters votes""",
    "Business": """acquisition bank bankruptcy banks ceo company earnings economy employers exchange
        factory funding inflation investors ipo jobs layoffs market markets merger price prices
        profit revenue shares stock stocks tax trade trading unemployment wages""",
    "Technology": """ai android app apps blockchain breach broadband bug chip cyber cyberattack
        developers hack hacked hackers internet iphone malware network outage privacy ransomware
        robot satellite server servers smartphone software startup tech upgrade wifi""",
    "Sports": """athlete baseball basketball boxing championship coach cricket cup derby football
        goal goalkeeper goals golf halftime kickoff league marathon match medal olympics penalty
        playoffs referee rugby scored soccer stadium striker tennis touchdown tournament""",
    "Entertainment": """actor actress album award awards band celebrity cinema comedian comedy
        concert episode festival film finale gig movie music oscars premiere rapper singer song
        theatre trailer tv""",
    "Health": """cancer clinic disease doctor doctors epidemic flu health hospital hospitals icu
        infection infections lockdown masks medical medicine nurse nurses outbreak pandemic patients
        quarantine surgery symptoms vaccine vaccines ventilator ventilators virus""",
    "Travel": """airline airlines airport bus buses commute commuters cruise delays diversion ferry
        flight flights highway hotel motorway passengers rail railway roadworks station subway
        tourists traffic train trains tram trams travel""",
}


def _tokenize_examples(examples: Sequence[tuple[str, str]]) -> pl.DataFrame:
    rows = list(examples or DEFAULT_EXAMPLES.items())
    return tokenize_posts(pl.DataFrame(rows, schema=["category", "text"], orient="row"))


class CentroidClassifier:
    """Nearest-centroid classification in the space of the word table."""

    def __init__(self, examples: Sequence[tuple[str, str]]) -> None:
        """`examples` are (category, text) pairs."""
        terms = _tokenize_examples(examples).group_by("category", maintain_order=True)
        rows = terms.agg(pl.col("term_hashes").explode(empty_as_null=False)).rows()
        self._categories: list[str] = [category for category, _ in rows]
        embed_terms = load_word_table().embed_terms
        self._centroids = np.array([embed_terms(np.array(keys)) for _, keys in rows])

    def classify_terms(self, keys: IntArray) -> str:
        similarities = (self._centroids @ load_word_table().embed_terms(keys)).round(6)
        best = int(similarities.argmax())
        return self._categories[best] if similarities[best] >= MIN_SIMILARITY else DEFAULT_CATEGORY


class OverlapClassifier:
    """The paper's method. It also knows the names in a user's examples, which have no vector."""

    def __init__(self, examples: Sequence[tuple[str, str]]) -> None:
        probabilities = (
            _tokenize_examples(examples)
            .with_columns(weight=1 / pl.len().over("category"))  # balances the classes
            .explode("words", empty_as_null=False)
            .group_by("words", "category")
            .agg(pl.col("weight").first() * pl.len())
            .with_columns((pl.col("weight") / pl.col("weight").sum().over("words")).round(6))
            .filter(pl.col("weight") >= MIN_WORD_PROBABILITY)
        )
        self._lexicon = {word: (category, p) for word, category, p in probabilities.rows()}

    def classify_words(self, words: Sequence[str], core_word_count: int) -> str:
        evidence: Counter[str] = Counter()
        for index, word in enumerate(words):
            category, weight = self._lexicon.get(word, (DEFAULT_CATEGORY, 0))
            evidence[category] += weight * (1 if index < core_word_count else SUBORDINATE_WEIGHT)
        ((category, weight),) = evidence.most_common(1)
        return category if weight >= MIN_EVIDENCE else DEFAULT_CATEGORY


class CategoryClassifier:
    """Uses overlap for the paper's method and first for a user's examples, and else vectors."""

    def __init__(self, examples: Sequence[tuple[str, str]], *, use_vectors: bool) -> None:
        self._has_default_names = not examples
        self._overlap = OverlapClassifier(examples) if examples or not use_vectors else None
        self._centroids = CentroidClassifier(examples) if use_vectors else None

    def classify_event(
        self, words: Sequence[str], core_word_count: int, keys: IntArray, incident: float = 0
    ) -> str:
        """`keys` are the term hashes of all words of the event's posts."""
        category = DEFAULT_CATEGORY
        if self._overlap:
            category = self._overlap.classify_words(words, core_word_count)
        if self._centroids and category == DEFAULT_CATEGORY:
            category = self._centroids.classify_terms(keys)
            is_incident = self._has_default_names and incident >= MIN_INCIDENT_PROBABILITY
            return "Incident" if is_incident and category != "Weather" else category
        return category
