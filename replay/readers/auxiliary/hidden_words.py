"""Reads the word list of `--hide`: a text file with one word or phrase on each line."""

import re
from pathlib import Path

from replay.core.errors import InputError
from replay.core.import_statistics import ImportCounters
from replay.readers.auxiliary.tables import open_option_file
from replay.sources.archives import SKIP_DAMAGED_ARCHIVE, extract_files
from replay.sources.decoding import decode_text, read_utf8_blocks

MAX_HIDDEN_WORDS = 1000  # with more, their regular expression slows every lookup
MAX_HIDDEN_WORD_LENGTH = 60  # characters

_CELL = re.compile(r'[^\r\n,;\t"]+')  # also accepts a list that a spreadsheet saved as CSV


def read_hidden_words(path: Path) -> tuple[str, ...]:
    counters = ImportCounters(str(path))
    with open_option_file("--hide", path) as stream:
        files = extract_files(str(path), stream, counters)
        data = b"".join(block for file in files for block in read_utf8_blocks(file, None, counters))
    text = decode_text(data, counters)
    cells = (" ".join(cell.split()).lstrip("#") for cell in _CELL.findall(text))
    words = tuple(dict.fromkeys(cell for cell in cells if any(map(str.isalnum, cell))))
    is_corrupt = counters.skip_counts[SKIP_DAMAGED_ARCHIVE] or "\0" in text
    if not words or is_corrupt or max(map(len, words)) > MAX_HIDDEN_WORD_LENGTH:
        raise InputError(f"{path} is not a list of words. Write a word or phrase on each line.")
    if len(words) > MAX_HIDDEN_WORDS:
        raise InputError(
            f"{path} lists {len(words):,} words. --hide takes {MAX_HIDDEN_WORDS:,} at most."
        )
    return words
