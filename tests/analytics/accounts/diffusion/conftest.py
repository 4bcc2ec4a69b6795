import pytest

from analytics.accounts.diffusion.evaluation import DiffusionEvaluation
from analytics.accounts.follow_graph import build_follow_graph
from samples.diffusion import simulate_diffusion


@pytest.fixture(scope="session")
def simulation():
    return simulate_diffusion(200, 1500, 500)


@pytest.fixture(scope="session")
def evaluation(simulation):
    posts = simulation.posts.lazy()
    return DiffusionEvaluation.from_posts(posts, build_follow_graph(posts, simulation.follows))
