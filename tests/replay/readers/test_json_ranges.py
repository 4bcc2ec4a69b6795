import json
import random

import pytest

from replay.core.errors import InputError
from replay.core.worker_process import WorkerProcess
from replay.readers import json_ranges
from tests.replay.formats.format_examples import V1


def create_lines(rng):
    lines = [json.dumps(V1 | {"id_str": f"{index:03}", "text": "é" * index}) for index in range(90)]
    notice = json.dumps({"delete": {"status": {"id_str": "007"}}})
    outlier = json.dumps(V1 | {"id_str": "999", "created_at": "Mon Jan 01 00:00:00 +0000 1900"})
    for extra in ("", "", lines[0][:40], "420", lines[5], notice, outlier):
        lines.insert(rng.randrange(10, len(lines)), extra)
    return lines


@pytest.fixture
def read_in_ranges(monkeypatch):
    """Return a function that lowers the limits, and returns the list of started workers."""
    workers = []

    def start_worker(*arguments, **options):
        workers.append(WorkerProcess(*arguments, **options))
        return workers[-1]

    def lower_limits():
        monkeypatch.setattr(json_ranges, "MIN_FILE_BYTES", 0)
        monkeypatch.setattr(json_ranges, "RANGE_BYTES", 4000)
        monkeypatch.setattr(json_ranges, "WorkerProcess", start_worker)
        monkeypatch.setattr("os.process_cpu_count", lambda: 2)
        return workers

    return lower_limits


def test_worker_processes_give_the_result_of_one_process(import_files, read_in_ranges):
    content = "\n".join(create_lines(random.Random(1)))  # the last line has no newline
    expected_summary, expected_posts = import_files(content)
    workers = read_in_ranges()
    summary, posts = import_files(content)
    assert [worker.process.is_alive() for worker in workers] == [False, False]
    assert posts == expected_posts
    assert (summary.skipped, summary.duplicates) == (expected_summary.skipped, 1)
    assert len(summary.examples) == 4
    assert {(skip.reason, skip.line) for skip in summary.examples} == {
        (skip.reason, skip.line) for skip in expected_summary.examples
    }


def test_killed_worker_is_an_error_and_not_a_shorter_recording(
    import_files, read_in_ranges, monkeypatch
):
    workers, cycle = read_in_ranges(), json_ranges.cycle

    def kill_worker(connections):
        workers[0].process.kill()
        return cycle(connections)

    monkeypatch.setattr(json_ranges, "cycle", kill_worker)
    with pytest.raises(InputError, match="a process that was reading it stopped"):
        import_files("\n".join(create_lines(random.Random(2))))
