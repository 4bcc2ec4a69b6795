"""Splits JSON into records, each with its line number, without parsing it."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import reduce
from io import BytesIO
from itertools import islice, pairwise

import numpy as np
from numpy.typing import NDArray

from replay.core.import_statistics import ImportCounters
from replay.sources.decoding import MAX_RECORD_BYTES, SKIP_RECORD_TOO_LONG

type RawRecords = Iterable[tuple[int, bytes]]  # line number and undecoded JSON
type JsonSplitter = Callable[[Iterable[bytes], ImportCounters], Iterator[RawRecords]]

SAMPLE_LINES = 50
MAX_SPLIT_DEPTH = 16
MAX_REPEATED_BYTES = 4096  # of the members before an open list, such as the id of a chat
SKIP_BROKEN_JSON = "broken JSON"

_COMPLETE_LINE = re.compile(rb'\[?\{\s*".*\}\]?\s*|"\{\\".*', re.DOTALL)
_DOCUMENT_START = re.compile(rb'\s*(?:[\w. ]+=)?[\[\s]*\{\s*"')  # tweets.js has an assignment


def detect_json_splitter(head: bytes) -> JsonSplitter | None:
    """Return the splitter for a file that starts with `head`, or None if it is not JSON."""
    lines = [line for line in islice(BytesIO(head), SAMPLE_LINES) if not line.isspace()]
    complete_count = sum(_COMPLETE_LINE.fullmatch(line) is not None for line in lines)
    if len(lines) > 1 and 2 * complete_count >= len(lines):
        return split_json_lines
    return split_json_document if _DOCUMENT_START.match(head) else None


def split_json_lines(blocks: Iterable[bytes], counters: ImportCounters) -> Iterator[RawRecords]:
    """Yield the lines of each block of JSON Lines."""
    line_number, remainder, is_skipping = 1, b"", False
    for block in blocks:
        lines = BytesIO(block).readlines() or [b""]
        lines[0] = remainder + lines[0]
        if is_skipping or len(lines[0]) > MAX_RECORD_BYTES:
            if not is_skipping:
                counters.record_skip(SKIP_RECORD_TOO_LONG, line_number)
            is_skipping = not lines[0].endswith(b"\n")
            lines[0] = b"" if is_skipping else b"\n"
        remainder = b"" if lines[-1].endswith(b"\n") else lines.pop()
        yield enumerate(lines, line_number)
        line_number += len(lines)
    if remainder:
        yield [(line_number, remainder)]


def split_json_document(blocks: Iterable[bytes], counters: ImportCounters) -> Iterator[RawRecords]:
    """Yield the top-level objects in each block of an array or an indented document."""
    line_number, remainder = 1, b""
    for block in blocks:
        data = remainder + block
        codes = np.frombuffer(data, np.uint8)
        starts, ends = _find_top_level_objects(codes)
        newlines = np.flatnonzero(codes == ord("\n"))
        line_numbers = line_number + np.searchsorted(newlines, starts)
        objects = map(data.__getitem__, map(slice, starts.tolist(), ends.tolist(), strict=False))
        yield zip(line_numbers.tolist(), objects, strict=False)
        end = int(ends[-1]) if len(ends) else 0
        line_number, remainder = line_number + int(np.searchsorted(newlines, end)), data[end:]
        if len(remainder) > MAX_RECORD_BYTES:
            if not (split := _split_open_object(remainder)):
                reason = f"{SKIP_RECORD_TOO_LONG}, and the rest of its file"
                counters.record_skip(reason, line_number)
                return
            yield [(line_number, split[0])]
            line_number, remainder = line_number + split[0].count(b"\n"), split[1]
    if b"{" in remainder:
        line_number += remainder.count(b"\n", 0, remainder.find(b"{"))
        counters.record_skip(f"{SKIP_BROKEN_JSON}, and the rest of its file", line_number)


def _split_open_object(data: bytes) -> tuple[bytes, bytes] | None:
    """Split the start of a large object into a complete object, and the start of another.

    The split is at the shallowest comma in the second half. Both parts have the same wrappers.
    """
    data = data[data.find(b"{") :]
    codes = np.frombuffer(data, np.uint8)
    offsets = _find_tokens(codes, b"{[]},")
    tokens = codes[offsets]
    is_opening, is_comma = np.isin(tokens, list(b"{[")), tokens == ord(",")
    depths = np.cumsum(np.where(is_opening, 1, np.where(is_comma, 0, -1)))
    commas = np.flatnonzero(is_comma & (offsets > len(data) // 2))
    if not len(commas) or not 0 < (depth := int(depths[commas].min())) <= MAX_SPLIT_DEPTH:
        return None
    end = int(offsets[is_comma & (depths == depth)][-1])
    openings = (offsets[is_opening & (depths == n + 1) & (offsets < end)] for n in range(depth))
    starts = [int(level[-1]) for level in openings]
    wrappers = b""
    for level, (start, child_start) in enumerate(pairwise(starts), 1):
        wrapper = data[start:child_start]
        separators = offsets[is_comma & (depths == level) & (offsets < child_start)]
        is_repeated = wrapper.startswith(b"{") and len(wrapper) <= MAX_REPEATED_BYTES
        if not is_repeated and len(separators) and separators[-1] > start:
            wrapper = wrapper[:1] + data[separators[-1] + 1 : child_start]
        wrappers += wrapper.replace(b"\n", b" ")
    brackets = bytes(data[start] for start in starts)
    closing_brackets = brackets[::-1].translate(bytes.maketrans(b"{[", b"}]"))
    return data[:end] + closing_brackets, wrappers + brackets[-1:] + data[end + 1 :]


def _find_top_level_objects(codes: NDArray[np.uint8]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Return the start offsets and the end offsets. The last object may have no end."""
    braces = _find_tokens(codes, b"{}")
    is_opening = codes[braces] == ord("{")
    depth = np.cumsum(np.where(is_opening, 1, -1))
    return braces[is_opening & (depth == 1)], braces[~is_opening & (depth == 0)] + 1


def _find_tokens(codes: NDArray[np.uint8], characters: bytes) -> NDArray[np.intp]:
    """Return the offsets of `characters` outside strings."""
    slashes = np.flatnonzero(codes[:-1] == ord("\\"))
    run_starts = np.maximum.accumulate(np.where(np.diff(slashes, prepend=-2) > 1, slashes, 0))
    is_quote = codes == ord('"')
    is_quote[slashes[(slashes - run_starts) % 2 == 0] + 1] = False  # escaped
    quotes = np.flatnonzero(is_quote)
    offsets = np.flatnonzero(reduce(np.logical_or, (codes == code for code in characters)))
    return offsets[np.searchsorted(quotes, offsets) % 2 == 0]
