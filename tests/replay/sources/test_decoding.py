import json

import pytest

from replay.core.errors import InputError
from tests.replay.formats.format_examples import V1


def format_csv(text):
    return "time,text\n" + "".join(f"2020-05-14T10:0{index}:00Z,{text}\n" for index in range(3))


@pytest.mark.parametrize(
    ("encoding", "reported_name", "text"),
    [
        ("cp1250", "Windows-1250", "Zażółć gęślą jaźń: most się zawalił"),
        ("cp1251", "Windows-1251", "мост упал"),
        ("cp1252", "Windows-1252", "“Atenção”… a ponte não está aberta"),
        ("cp1253", "Windows-1253", "η γέφυρα έπεσε"),
        ("sjis", "CP932", "橋がこわれました"),
        ("gbk", "GB18030", "大桥今天倒塌了"),
        ("euc-kr", "CP949", "다리가 무너졌다"),
    ],
)
def test_legacy_encoding_is_detected_and_noted(import_files, encoding, reported_name, text):
    data = format_csv(text).encode(encoding)
    summary, posts = import_files(data)
    assert posts[0]["text"] == text
    assert [reported_name in note for note in summary.notes] == [True]
    summary, explicit_posts = import_files(data, encoding=encoding)
    assert (explicit_posts, summary.notes) == (posts, ())


def test_encoding_option_does_not_apply_to_unicode_files(import_files):
    files = map(format_csv("мост").encode, ("cp1251", "utf-8", "utf-16", "utf-16-be"))
    summary, posts = import_files(*files, encoding="cp1251")
    assert ({post["text"] for post in posts}, summary.duplicates) == ({"мост"}, 9)


def test_incorrect_encoding_option_raises(import_files):
    with pytest.raises(InputError, match="is not in utf-16"):
        import_files(format_csv("ascii"), encoding="utf-16")


def test_invalid_byte_in_json_affects_only_its_record(import_files):
    lines = [json.dumps(V1 | {"id_str": id, "text": "мост"}, ensure_ascii=False) for id in "123"]
    data = "\n".join(lines).encode().replace("м".encode(), b"\xff", 1)
    summary, posts = import_files(data)
    assert [post["text"] for post in posts] == ["\ufffdост", "мост", "мост"]
    assert ["--encoding" in note for note in summary.notes] == [True]


@pytest.mark.parametrize("text", ["мост", "café", "橋"])
def test_invalid_byte_in_csv_affects_only_its_row(import_files, text):
    summary, posts = import_files(format_csv(text).encode() + b"2020-05-15T10:00:00Z,caf\xe9\n")
    assert [post["text"] for post in posts] == [text, text, text, "caf\ufffd"]
    assert ["replaced" in note for note in summary.notes] == [True]


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        *(("cp1252", text) for text in ("café", "perché è così", "señor", "½ price ©", "très")),
        ("cp1250", "dziękuję bardzo"),
        ("cp1251", "мост упал"),
    ],
)
def test_few_legacy_characters_among_ascii_rows_are_decoded(import_files, encoding, text):
    data = format_csv(text) + "2020-05-15T10:00:00Z,the bridge is open again\n" * 300
    assert import_files(data.encode(encoding))[1][0]["text"] == text


def test_invalid_byte_after_the_detection_sample_is_replaced(import_files):
    data = format_csv("мост " * 10_000).encode() + b"2020-05-15T10:00:00Z,caf\xe9\n"
    summary, posts = import_files(data)
    assert [post["text"][:4] for post in posts] == ["мост", "мост", "мост", "caf\ufffd"]
    assert ["--encoding" in note for note in summary.notes] == [True]
