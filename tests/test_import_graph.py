"""Covers the cycles that import-linter's `acyclic_siblings` ignores: through an `__init__.py`."""

from graphlib import CycleError, TopologicalSorter

import grimp
import pytest


def check_acyclic(*packages):
    graph = grimp.build_graph(*packages, cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    TopologicalSorter(imports).prepare()


def test_source_has_no_import_cycle():
    check_acyclic("analytics", "replay", "samples", "trendtop", "tui")


@pytest.mark.parametrize("prefix", ["", "lazy ", "if TYPE_CHECKING:\n    "])
def test_cycle_through_package_init_is_detected(prefix, tmp_path, monkeypatch):
    (package := tmp_path / "cyclic").mkdir()
    (package / "__init__.py").write_text("import cyclic.child\n")
    (package / "child.py").write_text(f"{prefix}from cyclic import NAME\n")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(CycleError):
        check_acyclic("cyclic")
