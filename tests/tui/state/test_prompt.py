import pytest

from tui.state.prompt import Prompt, PromptState


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ([], "ferry"),
        (["x"], "x"),
        (["right", "x"], "ferryx"),
        (["end", " ", "x", "ctrl+w"], "ferry"),
    ],
)
def test_typing_replaces_suggestion_unless_it_was_accepted(keys, expected):
    submitted, state = [], PromptState()
    state.open_prompt(Prompt("Search", "ferry", submitted.append))
    for key in (*keys, "enter"):
        (state.insert_text if len(key) == 1 else state.handle_key)(key)
    assert (submitted, state.active) == ([expected], None)
