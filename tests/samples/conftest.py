import pytest

from samples.simulator import simulate_stream


@pytest.fixture(scope="package")
def simulation():
    """The full schedule, with a different seed from the sample recording."""
    return simulate_stream(seed=1)


@pytest.fixture(scope="package")
def background_only():
    return simulate_stream(seed=2, days=7, events=False, flood=False, storm=False)
