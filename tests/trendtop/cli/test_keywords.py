import json

import pytest

from replay.core.import_statistics import ImportCounters
from replay.core.read_options import ReadOptions
from replay.readers.auxiliary.reference_activity import read_reference_activity
from samples.simulator import simulate_stream

REFERENCE_CSV = "Category,Hour,Count\n" + "".join(
    f"Cafe,{hour},{9 * (6 < hour < 12)}\nBar,{hour},{hour}\n" for hour in range(24)
)


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    path = tmp_path_factory.mktemp("keywords") / "posts.csv"
    simulate_stream(1, 3, 4000, events=False).posts.drop("links").write_csv(path)
    path.with_name("profile.csv").write_text(REFERENCE_CSV)
    return path


def test_saved_keywords_become_activity(trendtop, recording, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    reference = "--reference", recording.with_name("profile.csv"), "--category", "cafe"
    result = trendtop(
        "keywords", recording, "--seed", "coffee", "latte", *reference, "--save", "brew"
    )
    assert all(
        word in result.out for word in ("temporal", "apmi", "context", "hybrid", "reference")
    )
    assert 'brew = ["coffee", "latte", ' in (tmp_path / "trendtop/settings.toml").read_text()
    snapshot = json.loads(trendtop("analyze", recording, "--every", "1h").out.splitlines()[8])
    assert snapshot["rhythms"][-1]["name"] == "brew"
    assert snapshot["rhythms"][-1]["observed"] > 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--seed the", "too common"),
        ("--seed zzyzx", "No post has zzyzx"),
        ("--seed coffee --method hybrid", "need --reference"),
        ("--seed coffee --save ../x", "not a name"),
        ("--seed coffee --reference profile.csv", "many categories"),
        ("--seed coffee --reference profile.csv --category cafes", "Try Cafe"),
    ],
)
def test_invalid_option_is_reported(trendtop, recording, monkeypatch, arguments, message):
    monkeypatch.chdir(recording.parent)
    result = trendtop("keywords", recording, *arguments.split())
    assert result.code == 2
    assert message in result.err


def test_check_ins_use_own_offset_unless_utc(tmp_path):
    (path := tmp_path / "in.csv").write_text(
        "time\n2012-04-03T08:09:00-07:00\n2012-04-03T08:09:00Z"
    )
    curve = read_reference_activity(path, [], ReadOptions("Asia/Tokyo"), ImportCounters())
    assert curve.nonzero()[0].tolist() == [8, 17]


@pytest.mark.parametrize("row", ["19,1436", "19:00,1.436E+03", '7 PM,"1,436"', "１９,1436.0"])
def test_reference_accepts_hour_and_count_formats(tmp_path, row):
    (path := tmp_path / "hours.csv").write_text(f"Hour,Count\n{row}", encoding="utf-8")
    assert read_reference_activity(path, [], ReadOptions(), ImportCounters())[19] == 1436
