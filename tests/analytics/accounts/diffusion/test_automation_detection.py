import numpy as np

from analytics.core.times import DAY, HOUR
from tests.analytics.accounts.diffusion.factories import make_group_rows, make_link, make_predictor


def make_text(seed):
    generators = (np.random.default_rng([seed, index]) for index in range(5))
    return " ".join("".join(rng.choice(list("abcdefg"), 5)) for rng in generators)


def test_detectors_report_automated_accounts_only():
    times = np.sort(np.random.default_rng(0).integers(DAY, size=(9, 30))).tolist()
    rows = [(t, "person", make_text(i)) for i, t in enumerate(times[0])]
    rows += [(t, "short_texts", "Thanks!") for t in times[1]]
    rows += [(t + 99, "reposter", f"RT @person: {make_text(i)}") for i, t in enumerate(times[0])]
    rows += [(t + 60, "copier", make_text(i)) for i, t in enumerate(times[0])]
    rows += [(3 * t, "seller", f"Buy our marvellous tea, code {t}") for t in times[2]]
    rows += [(t, "linker", f"{make_text(t)} {make_link('shop')}") for t in times[3]]
    rows += [(t // 9, "flooder", f"Win a marvellous prize {t}") for t in times[4]]
    rows += [(t + lag, "flooder", make_text(t + lag)) for t in times[5] for lag in (0, 7)]
    rows += [(i * HOUR + i % 2, "timer", make_text(100 + i)) for i in range(12)]
    rows += [
        (t + lag, name, make_link(t))
        for t in times[6]
        for lag, name in enumerate(["source", "mirror"])
    ]
    detected = make_predictor(rows).find_automated_accounts()
    assert dict(detected.select("account", "reason").rows()) == {
        "copier": "copies other accounts' words in 30 of 30 posts",
        "seller": "repeats its own text in 29 of 30 posts",
        "linker": "repeats its own link in 29 of 30 posts",
        "flooder": "posted one text 30 times",
        "timer": "posts on a timer, every 1 h, in 10 of 12 posts",
        "mirror": "shares within seconds of @source or others, 30 of 30 times",
    }


def test_unexposed_adoptions_are_detected_only_with_supplied_graph():
    rows = make_group_rows() + [(i * HOUR + 500 + i**2, "outlier", make_link(i)) for i in range(40)]
    follows = [(f"{group}{rank}", f"{group}0") for group in "ab" for rank in range(4)]
    supplied, inferred = (
        make_predictor(rows, graph).find_automated_accounts().filter(sign="unprompted")
        for graph in ([*follows, ("outlier", "inactive")], None)
    )
    assert supplied["account"].to_list() == ["outlier"]
    assert inferred.is_empty()
