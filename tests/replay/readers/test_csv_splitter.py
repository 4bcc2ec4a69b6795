from itertools import accumulate, batched

import pytest

from replay.readers.csv_splitter import find_last_row_end, find_row_ends
from replay.sources.decoding import SAMPLE_BYTES

QUOTED_ROWS = [b"time,text\n", b'1,"two\nlines"\n', b'2;"a ""quote"""\r\n']
INCOMPLETE_ROW = b'9,"still\nopen\n'


@pytest.mark.parametrize("rows", [QUOTED_ROWS, [b'0,a 5" nail\n', *QUOTED_ROWS]])
@pytest.mark.parametrize("block_bytes", [1, 7, 1000])
def test_row_ends_exclude_the_incomplete_last_row(rows, block_bytes):
    data, expected = b"".join(rows) + INCOMPLETE_ROW, [0, *accumulate(map(len, rows))]
    assert find_row_ends(data) == expected
    assert find_last_row_end(map(bytes, batched(data, block_bytes, strict=False))) == expected[-1]


def test_quote_that_stays_open_affects_only_its_line():
    rows = [b'1,"open\n', *[b"2,text\n"] * (SAMPLE_BYTES // 7 + 1)]
    assert find_row_ends(b"".join(rows)) == [0, *accumulate(map(len, rows))]
