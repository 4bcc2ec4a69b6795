import os
from contextlib import closing

from replay.core.import_statistics import ImportCounters
from replay.live.pipe_source import PipeSource
from tests.support.waiting import wait_until


def test_spool_is_truncated_without_losing_data(tmp_path):
    os.mkfifo(path := tmp_path / "pipe")
    data, received = b"".join(b'{"n": %d}\n' % n for n in range(100)), bytearray()

    def has_received_lines(end):
        received.extend(b"".join(chunk.data for chunk in pipe.read_new_data(ImportCounters())))
        return received == data[: data.rfind(b"\n", 0, end) + 1]

    with closing(PipeSource(path)) as pipe:
        pipe.max_spool_bytes = 100
        with path.open("wb", buffering=0) as writer:
            for start in range(0, len(data), 332):
                writer.write(data[start : start + 332])
                wait_until(lambda end=start + 332: has_received_lines(end))
        wait_until(lambda: has_received_lines(None) and pipe.has_ended)
        assert not pipe.is_fully_spooled
        assert pipe.wait_for_eof().st_size < len(data)
