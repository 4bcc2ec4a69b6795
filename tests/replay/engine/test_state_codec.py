from collections import Counter, defaultdict, deque
from datetime import UTC, datetime

import msgspec
import numpy as np
import polars as pl
import pytest

from analytics.api.post import Post
from analytics.query.rules import Rule
from replay.engine.state_codec import StateCodec


def encode_state(state, initial_state=None):
    records = []
    StateCodec(initial_state).encode_state(state, records.append)
    return records


def test_values_keep_their_types():
    state = [
        {(1, "a"): {2.5, None}, "b": frozenset([b"x"])},
        Counter(a=2),
        defaultdict(list, a=[np.float32(1.5), np.arange(4, dtype=np.int8).reshape(2, 2)]),
        deque([1], maxlen=3),
        Post("1", datetime(2024, 5, 14, tzinfo=UTC), None, "text"),
        [pl.DataFrame(), pl.DataFrame({"words": [["a"], None]}), pl.Series("x", [1], pl.UInt8)],
    ]
    decoded = StateCodec(None).decode_state(encode_state(state))
    assert decoded[0] == state[0]
    assert repr(decoded[1:]) == repr(state[1:])


def test_shared_and_cyclic_references_are_preserved():
    state = {"first": (array := np.zeros(2)), "second": (array,)}
    state["cycle"] = state
    decoded = StateCodec(None).decode_state(encode_state(state))
    decoded["first"][0] = 7
    assert decoded["second"][0][0] == 7
    assert decoded["cycle"] is decoded


def test_constants_come_from_the_initial_state():
    def create_state():
        return [pl.col("a") > 1, pl.col("a") > 2, np.log, Rule("a", "b", targets=("token",))]

    records = encode_state(create_state()[::-1], create_state())
    assert b"token" not in b"".join(records)
    decoded = StateCodec(initial_state := create_state()).decode_state(records)
    assert list(map(id, decoded[::-1])) == list(map(id, initial_state))
    with pytest.raises(TypeError, match="cannot store a Expr"):
        encode_state(pl.col("a") > 3, initial_state)


@pytest.mark.parametrize(
    "name", ["pathlib:Path", "analytics.api.post:datetime", "analytics.core.frames:nest_rows"]
)
def test_other_classes_and_functions_are_rejected(name):
    with pytest.raises(ValueError, match="not allowed"):
        StateCodec(None).decode_state([msgspec.msgpack.encode(["record", 1, name, []])])
