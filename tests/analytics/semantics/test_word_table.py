"""The shipped word table, on sentences that played no part in fitting it."""

from importlib.resources import files

import numpy as np
import polars as pl
import pytest

from analytics.events.categories import CategoryClassifier
from analytics.semantics.word_table import load_word_table
from analytics.text.tokenizer import tokenize_posts


def get_keys(text):
    return np.array(
        tokenize_posts(pl.DataFrame({"text": [text]}))["term_hashes"][0], dtype=np.int64
    )


def predict_incident(text):
    keys = get_keys(text)
    return load_word_table().predict_incidents(keys, np.zeros_like(keys), 1)[0]


@pytest.mark.parametrize(
    "text",
    [
        "Explosion at the grain terminal, thick smoke, ambulances heading there",
        "Tram derailed on the hill, passengers injured, firefighters on scene",
        "Power outage in half the town after the substation caught fire",
        "Twelve dead after gunmen attack the headquarters of a weekly magazine",
        "Shots fired near the library, police say stay inside",
        "Fuerte terremoto en la costa, edificios derrumbados y heridos",
        "Incendie dans un immeuble, les pompiers évacuent les habitants",
        "Hochwasser in der Altstadt, Feuerwehr evakuiert Anwohner",
        "Взрыв на заводе, есть пострадавшие, пожар",
        "化工厂发生爆炸，多人受伤，消防员正在救援",
    ],
)
def test_incident_is_recognized_in_any_major_language(text):
    assert predict_incident(text) > 0.5


@pytest.mark.parametrize(
    "text",
    [
        "What a shot from the winger, the keeper had no chance",
        "The stock market crashed and the price of shares fell all day",
        "Thirty years ago today: remembering the victims on the anniversary of the bombing",
        "The new bakery sells excellent bread and coffee",
        "",
    ],
)
def test_figure_of_speech_or_anniversary_is_no_incident(text):
    assert predict_incident(text) < 0.5


@pytest.mark.parametrize(
    ("text", "examples", "expected"),
    [
        ("El delantero marcó un gol en el partido", (), "Sports"),
        ("Der Kanzler verliert die Abstimmung im Parlament", (), "Politics"),
        ("zzyzx qwrtp", (), "Other"),
        ("cows and goats", [("Farming", "sheep cattle barn"), ("Music", "choir piano")], "Farming"),
        ("zzyzx", [("Farming", "sheep cattle barn"), ("Music", "zzyzx choir")], "Music"),
    ],
)
def test_category_follows_meaning_and_names_in_examples(text, examples, expected):
    classifier = CategoryClassifier(examples, use_vectors=True)
    assert classifier.classify_event(text.lower().split(), 1, get_keys(text)) == expected


def test_table_is_small():
    assert len(files("analytics.semantics").joinpath("word_table.npz").read_bytes()) < 5_000_000
