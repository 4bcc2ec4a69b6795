"""The HTML report of a period: aggregation of its snapshots, charts and rendering."""
