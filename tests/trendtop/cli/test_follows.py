import csv
import io
import json

import polars as pl
import pytest

from tests.support import community_graph


def write_posts(posts, path):
    posts.select("time", "author", "text").write_csv(path)
    return path


@pytest.fixture
def inputs(tmp_path):
    community_graph.make_follows().write_csv(tmp_path / "follows.csv")
    return (
        write_posts(community_graph.make_posts(), tmp_path / "posts.csv"),
        "--follows",
        tmp_path / "follows.csv",
    )


@pytest.fixture
def write_file(tmp_path):
    def write_text(text, name="pairs.csv"):
        (path := tmp_path / name).write_text(text)
        return path

    return write_text


def test_account_gets_follower_and_followee_suggestions(trendtop, inputs):
    result = trendtop("follows", *inputs, "--account", "@Chess12", "--top", 2)
    assert (result.code, result.err) == (0, "")
    assert (
        "Likely new followers of @chess12" in result.out
        and "Whom @chess12 would follow" in result.out
    )
    assert result.out.count("shared contacts") == 4


def test_inferred_graph_is_reported(trendtop, tmp_path):
    result = trendtop(
        "follows",
        write_posts(community_graph.make_mention_posts(), tmp_path / "posts.csv"),
        "--json",
        "--top",
        1,
    )
    assert "inferred from reposts, replies and mentions" in result.err
    new_follower, new_followee = map(json.loads, result.out.splitlines())
    assert (
        new_follower["inferred"]
        and new_follower["followee"] == new_followee["follower"]
        and 0 < new_follower["p"] <= 1
    )


def test_pairs_keep_order_and_are_escaped_in_csv(trendtop, inputs, write_file):
    follower, followee = community_graph.make_follows().row(0)
    rows = f"Chess3,chess5\nchess3,baking9\n{follower},{followee}\n"
    rows += "chess3,chess3\n=1+1,chess3\nchess3,\n"
    result = trendtop(
        "follows", *inputs, "--pairs", write_file(f"follower,followee\n{rows}"), "--csv"
    )
    header, *output_rows = csv.reader(io.StringIO(result.out))
    assert header == ["follower", "followee", "p"]
    assert [row[0] for row in output_rows] == ["Chess3", "chess3", follower, "chess3", "'=1+1"]
    same_community, other_community, existing, reflexive, _ = (float(row[2]) for row in output_rows)
    assert (existing, reflexive) == (1, 0) and same_community > 0.5 > other_community
    assert "Skipped 1 rows" in result.err and "1 pairs name an account with no posts" in result.err


def test_score_is_independent_of_graph_order_and_other_pairs(trendtop, inputs, write_file):
    def get_score(extra_rows=""):
        pairs = write_file(f"follower,followee\nchess3,chess11\n{extra_rows}")
        return json.loads(trendtop("follows", *inputs, "--pairs", pairs, "--json").out.split()[0])[
            "p"
        ]

    expected = get_score()
    community_graph.make_follows().reverse().write_csv(inputs[-1])
    assert get_score("aaa,chess1\n") == pytest.approx(expected, abs=1e-5)


def test_tiny_graph_uses_heuristic(trendtop, inputs, write_file):
    graph = write_file(
        "follower,followee\nann,bob\nbob,cy\ncy,bob\n\x1b[31m[b]dee,ann\n", "tiny.csv"
    )
    result = trendtop("follows", inputs[0], "--follows", graph, "--account", "ann")
    assert "No author of these posts is in" in result.err
    assert "heuristic" in result.err and "would follow back" in result.out
    assert "@[b]dee" in result.out and "\x1b" not in result.out


def test_follows_after_period_are_excluded(trendtop, inputs, write_file):
    graph = write_file("follower,followee,since\na,b,2024-05-01\nb,a,2024-06-01\n", "dated.csv")
    arguments = (
        "follows",
        inputs[0],
        "--follows",
        graph,
        "--pairs",
        write_file("follower,followee\nb,a\n"),
    )
    assert json.loads(trendtop(*arguments, "--json").out)["p"] == 1
    assert json.loads(trendtop(*arguments, "--json", "--to", "2024-05-20").out)["p"] < 1


def test_evaluation_scores_all_models_on_same_pairs(trendtop, inputs, tmp_path):
    evaluation = json.loads(trendtop("evaluate", "follows", *inputs, "--json").out)
    assert evaluation["split"] == "random" and evaluation["rows"] > 100
    assert list(evaluation["models"]) == ["default", "paper_svm", "common_contacts", "popularity"]

    positives = community_graph.make_follows().head(30).with_columns(follows=1)
    negatives = positives.with_columns(followee=pl.lit("nobody"), follows=0)
    pl.concat([positives, negatives]).write_csv(tmp_path / "labeled.csv")
    result = trendtop("evaluate", "follows", *inputs, "--pairs", tmp_path / "labeled.csv")
    assert "60 pairs: those of --pairs" in result.out and "paper_svm" in result.out


@pytest.mark.parametrize(
    ("option", "text", "message"),
    [
        ("--follows", "", "holds no follows"),
        ("--follows", "from,to\na,b\n", "needs the header 'follower,followee'"),
        ("--follows", "follower,followee\na,A\n", "no follow of one account by another"),
        ("--pairs", "follower,followee\n", "holds no pairs"),
        ("--pairs", "\0\1\2", "holds no pairs"),
        ("--pairs", "follower,followee\nx,y\n", "No account of --pairs"),
    ],
)
def test_invalid_file_is_reported(trendtop, inputs, write_file, option, text, message):
    result = trendtop("follows", *inputs, option, write_file(text))
    assert result.code == 2 and message in result.err and not result.out


def test_unknown_account_suggests_closest_name(trendtop, inputs):
    result = trendtop("follows", *inputs, "--account", "potery7")
    assert result.code == 2
    assert "@potery7 is in neither the posts nor the graph. Did you mean @pottery7?" in result.err


def test_recording_without_interactions_is_reported(trendtop, inputs, write_file):
    anonymous = write_file("time,text\n2024-05-13T10:00:00Z,hello @ann\n", "anonymous.csv")
    assert "has no authors, so follows cannot be inferred" in trendtop("follows", anonymous).err
    assert "No post reposts, replies to or mentions" in trendtop("follows", inputs[0]).err
    result = trendtop("follows", anonymous, *inputs[1:], "--csv")
    assert result.code == 0 and "only the graph is used" in result.err
    tiny = write_file("follower,followee\na,b\n")
    assert "Too few follows" in trendtop("evaluate", "follows", inputs[0], "--follows", tiny).err
