import numpy as np

from benchmarks.evaluation.protocol import bootstrap_figure, select_in_folds


def test_selection_ignores_left_out_group():
    results = {
        "fits a": {"a": np.array([9]), "b": np.array([0]), "c": np.array([0])},
        "fits all": {"a": np.array([1]), "b": np.array([1]), "c": np.array([1])},
    }
    assert select_in_folds(results, np.mean) == {"a": "fits all", "b": "fits a", "c": "fits a"}


def test_duplicates_within_cluster_do_not_narrow_interval():
    values = np.arange(20.0)
    figure = bootstrap_figure("mean", values)
    assert figure.low < figure.value == 9.5 < figure.high
    assert bootstrap_figure("mean", values.repeat(5), clusters=values.repeat(5)) == figure
