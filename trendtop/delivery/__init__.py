"""Alert delivery: the targets, a durable queue for each, and the Prometheus metrics."""
