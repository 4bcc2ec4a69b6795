import json

import polars as pl
import pytest

from samples.diffusion import simulate_diffusion

UNSAFE_TEXT = "[/x]\x1b[2J\u202e"


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    simulation, directory = (
        simulate_diffusion(60, 300, 40),
        tmp_path_factory.mktemp("spread"),
    )
    simulation.posts.select("time", "author", "text").write_csv(directory / "posts.csv")
    simulation.follows.drop("influence").write_csv(directory / "follows.csv")
    return directory / "posts.csv", "--follows", directory / "follows.csv"


def write_posts(directory, **columns):
    times = pl.int_range(pl.len()) * 60 + 1_700_000_000
    pl.DataFrame(columns).with_columns(time=times).write_csv(directory / "few.csv")
    return directory / "few.csv"


def test_default_output_is_overview(trendtop, files):
    result = trendtop("spread", *files)
    for title in "60 accounts", "Typical distance", "next to share", "furthest", "Implausible":
        assert title in result.out
    assert (result.code, result.err) == (0, "")


def test_json_has_only_requested_sections(trendtop, files):
    arguments = "--link", "www.example.org/39/", "--account", "@U1", "--seeds", 2, "--top", 3
    output = json.loads(trendtop("spread", *files, *arguments, "--json").out)
    assert list(output) == ["inferred", "next", "links", "seeds"]
    assert (output["next"]["link"], output["links"]["account"]) == ("https://example.org/39", "u1")
    lists = output["next"]["accounts"], output["links"]["links"], output["seeds"]["accounts"]
    assert [len(rows) for rows in lists] == [3, 3, 2]


def test_evaluate_scores_every_model(trendtop, files):
    output = json.loads(trendtop("evaluate", "spread", *files, "--json").out)
    assert output["rows"] >= 20
    for name in "default", "at_least_one", "linear_threshold", "activity", "random":
        assert 0 <= output["models"][name]["hits_at_10"] <= 1
        assert 0 <= output["models"][name]["f1"] <= 1


def test_evaluate_with_inferred_graph_has_no_f1(trendtop, files):
    result = trendtop("evaluate", "spread", files[0])
    assert "inferred" in result.err
    assert "No F1" in result.out


@pytest.mark.parametrize("format_options", [(), ("--json",)])
def test_account_names_are_sanitized_and_not_markup(trendtop, tmp_path, format_options):
    texts = [f"https://example.org/{n // 2}" for n in range(9)]
    posts = write_posts(
        tmp_path, author=[f"{'ab'[n % 2]}{UNSAFE_TEXT}" for n in range(9)], text=texts
    )
    out = trendtop("spread", posts, "--link", texts[-1], *format_options).out
    assert "b[/x]" in out
    assert not {"\x1b", "\u202e"} & set(out)


def test_recording_without_shares_prints_graph_summary(trendtop, tmp_path):
    result = trendtop("spread", write_posts(tmp_path, author=["a", "b"], text=["hi @b", "hello"]))
    assert "nothing spreads" in result.err
    assert "2 accounts and 1 inferred tie" in result.out


LINKED = {"author": ["anna", "bob"], "text": ["https://example.org/a"] * 2}
PLAIN = {"author": ["anna", "bob"], "text": ["hi", "ho"]}


@pytest.mark.parametrize(
    ("columns", "command", "graph", "message"),
    [
        (LINKED, "spread --account annna", None, "Did you mean @anna?"),
        (LINKED, "spread --link example.org/b", None, "such as https://example.org/a"),
        (LINKED, "spread", "", "follows.csv"),
        (LINKED, "spread", "follower,followee\n", "holds no follows"),
        (LINKED, "spread", "from;to\na;b\n", "follower,followee"),
        (LINKED, "spread", "follower,followee\n1,2\n", "the same names"),
        (LINKED, "evaluate spread", None, "Too few shares"),
        (PLAIN, "evaluate spread", None, "nothing spreads"),
        (PLAIN, "spread --seeds 3", None, "nothing spreads"),
        (PLAIN, "spread --account bob", None, "No post here has a link"),
        ({"text": LINKED["text"]}, "spread", None, "no authors"),
    ],
)
def test_invalid_input_prints_one_error_line(trendtop, tmp_path, columns, command, graph, message):
    arguments = [*command.split(), write_posts(tmp_path, **columns)]
    if graph is not None:
        (tmp_path / "follows.csv").write_text(graph)
        arguments += ["--follows", tmp_path / "follows.csv"]
    result = trendtop(*arguments)
    assert (result.code, result.out, result.err.count("\n")) == (2, "", 1)
    assert message in result.err


def test_coordinated_lists_group_with_evidence(trendtop, tmp_path):
    text = f"The mayor sold the harbour fund and hides every receipt {UNSAFE_TEXT}"
    path = write_posts(tmp_path, author=[f"u{n}" for n in range(10)], text=[text] * 10)
    (group,) = json.loads(trendtop("spread", path, "--coordinated", "--json").out)["coordinated"][
        "groups"
    ]
    assert list(group) == ["accounts", "first", "last", "reason", "post"]
    assert (len(group["accounts"]), group["post"]["text"]) == (10, text)
    result = trendtop("spread", path, "--coordinated")
    assert "within 9 min" in result.out and "and 2 more" in result.out
    assert "\x1b[2J" not in result.out and not result.err
