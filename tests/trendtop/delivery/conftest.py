import pytest

from trendtop.delivery import sender


@pytest.fixture(autouse=True)
def isolate_delivery(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.setattr(sender, "MIN_RETRY_SECONDS", 0.005)
    monkeypatch.setattr(sender, "MAX_RETRY_SECONDS", 0.05)
