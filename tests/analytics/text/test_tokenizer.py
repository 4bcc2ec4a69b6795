import re
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from analytics.core.times import HOUR
from analytics.events.analyzer import EventAnalyzer
from analytics.text.tokenizer import build_stem_prefilter, tokenize_posts
from tests.support.stream_factories import make_posts, merge_posts, run_engine, unnest_snapshots


def tokenize_texts(*texts):
    return tokenize_posts(pl.DataFrame({"text": texts}, schema={"text": pl.String}))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (
            "RT @desk: The bridge is DOWN, fire! help https://t.example/x",
            ["bridge", "down", "fire", "help"],
        ),
        ("@mayor's #BridgeCollapse", ["bridgecollapse", "bridge", "collapse"]),
        ("Rain at 10pm, 49km away #MondayMotivation", ["rain", "away"]),
        ("a long text cut in the midd…", ["long", "text", "cut"]),
        ("Explosión en la refinería", ["explosión", "refinería"]),
        ("Взрыв на заводе", ["взрыв", "заводе"]),
        ("दिल्ली में भूकंप", ["दिल्ली", "भूकंप"]),
        ("서울 지진", ["서울", "지진"]),
        ("東京の地震がニュースになりました", ["東京", "地震", "ニュース"]),
        ("我们在汶川的学校[蜡烛]//@小明:转发微博", ["汶川", "学校"]),
        ("看#雅安地震#的消息", ["雅安", "地震", "消息", "雅安地震"]),
        ("วันนี้น้ำท่วมกรุงเทพแล้วครับ", ["น้ำ", "ท่วม", "กรุงเทพ"]),
        ("[泪]", []),
        ("fire fire FIRE ❤️ 1️⃣", ["fire"]),
        ("", []),
        (None, []),
    ],
)
def test_tokenizer_returns_content_words(text, words):
    assert tokenize_texts(text)["words"].to_list() == [words]


def test_segmentation_library_is_not_loaded_for_spaced_scripts():
    program = (
        "import sys, polars; from analytics.text.tokenizer import tokenize_posts;"
        "tokenize_posts(polars.DataFrame({'text': ['río', '서울']}));"
        "assert 'icu4py' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.parametrize(
    "phrase", ["化工厂发生爆炸", "#天津港口化工厂仓库发生爆炸消防队员紧急赶赴现场救援#"]
)
def test_burst_of_shared_chinese_phrase_is_detected(phrase):
    rng = np.random.default_rng(0)
    # Each background word is in 3% of the posts, well below `COLD_START_FREQUENCY`.
    vocabulary = re.findall(
        "..",
        "学校老师朋友电影音乐天气咖啡工作周末旅行照片手机电脑衣服晚饭早餐公园孩子父母考试"
        "图书运动足球篮球游戏新闻城市地铁公司会议医生超市水果蔬菜面包牛奶生日礼物小说历史"
        "春天夏天秋天冬天早上晚上昨天明天同学同事邻居房间厨房窗户沙发电视杂志报纸钢琴吉他"
        "唱歌跳舞画画跑步游泳爬山散步睡觉洗澡做饭米饭面条饺子鸡蛋苹果香蕉西瓜葡萄蛋糕饼干"
        "熊猫兔子花园森林草地月亮星星太阳颜色帽子鞋子眼镜手表钱包雨伞铅笔数学英语作业假期",
    )

    def make_chinese_posts(offsets, prefix, name):
        texts = [prefix + "的".join(rng.choice(vocabulary, 3)) for _ in offsets]
        return make_posts(offsets, texts, [f"{name}{n}" for n in range(len(texts))], name)

    posts = merge_posts(
        make_chinese_posts(np.arange(0, 6 * HOUR, 20), "", "background"),
        make_chinese_posts(5 * HOUR + np.arange(0, 1200, 15), phrase, "witness"),
    )
    events = unnest_snapshots(run_engine(posts, [EventAnalyzer]))
    assert 5 * HOUR < events["timestamp"].min() <= 5 * HOUR + 600
    assert all(words[0] in phrase for words in events["words"])


def test_inflected_forms_share_hash():
    posts = tokenize_texts("flood", "floods", "flooding", "flooded", "new", "news")
    keys = posts["term_hashes"].list.first()
    assert keys[:4].n_unique() == 1
    assert keys.n_unique() == 3


def test_near_duplicates_share_fingerprint():
    text = "Barge hits the old bridge and three of its spans are now in the river, police say"
    copies = (
        text,
        f"RT @desk: {text[:70]}…",
        f"RT : {text}",
        f"{text.upper()}!! https://t.example/1",
    )
    fingerprints = tokenize_texts(*copies, "Barge hits a buoy", "https://t.example/2")[
        "text_fingerprint"
    ]
    assert fingerprints[:4].n_unique() == 1
    assert fingerprints[4] != fingerprints[0]
    assert fingerprints[5] is None


@given(st.lists(st.text() | st.none(), max_size=5))
def test_tokens_are_independent_of_other_rows(texts):
    batch = tokenize_texts(*texts)
    assert batch.rows() == [tokenize_texts(text).row(0) for text in texts]
    assert (batch["words"].list.len() == batch["term_hashes"].list.len()).all()


@given(
    st.lists(
        st.sampled_from(
            ["#FloodedRoad", "floods", "FLOODING", "İzmir", "東京都", "Straße", "x", ".", "é"]
        )
    )
)
def test_stem_prefilter_has_no_false_negatives(parts):
    posts = tokenize_texts(" ".join(parts), "".join(parts), "flooded roads, 京都")
    for words, keys in posts.select("words", "term_hashes").rows():
        for word, key in zip(words, keys, strict=True):
            assert posts.filter(
                pl.col("term_hashes").list.contains(key), ~build_stem_prefilter([word])
            ).is_empty()


@pytest.mark.parametrize("text", [None, "the"])
def test_term_hashes_are_integers_when_no_post_has_a_content_word(text):
    posts = tokenize_posts(pl.DataFrame({"text": [text]}, {"text": pl.String}))
    assert posts["term_hashes"].dtype == pl.List(pl.Int64)
