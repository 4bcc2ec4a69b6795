"""Account-level models: the follow graph, information diffusion and link prediction."""
