import pytest

from analytics.text.pseudonymizer import Pseudonymizer
from replay.core.errors import InputError
from replay.readers.auxiliary.hidden_words import (
    MAX_HIDDEN_WORD_LENGTH,
    MAX_HIDDEN_WORDS,
    read_hidden_words,
)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("text", ["darn\r\n\r\n #café \r\nbig  cheese", 'darn,café;"big cheese"\n'])
def test_word_list_is_read_in_any_encoding_and_layout(tmp_path, encoding, text):
    (path := tmp_path / "words").write_bytes(text.encode(encoding))
    assert read_hidden_words(path) == ("darn", "café", "big cheese")


@pytest.mark.parametrize("text", ["", "-\n", "a\0b\0\0\0c", "x" * (MAX_HIDDEN_WORD_LENGTH + 1)])
def test_invalid_word_list_raises(tmp_path, text):
    (path := tmp_path / "words").write_text(text)
    with pytest.raises(InputError, match="not a list of words"):
        read_hidden_words(path)


def test_word_count_is_limited_to_max_hidden_words(tmp_path):
    words = [f"{n}{'ж' * 12} {n}{'k' * 12}" for n in range(MAX_HIDDEN_WORDS + 1)]
    (path := tmp_path / "words").write_text("\n".join(words[1:]))
    assert Pseudonymizer(read_hidden_words(path)).mask_term(f"{words[-1]}!") == "***!"
    path.write_text("\n".join(words))
    with pytest.raises(InputError, match="at most"):
        read_hidden_words(path)
