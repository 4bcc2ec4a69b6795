"""Alert rules for events and cascades. Volume alerts come from `analytics.volume`."""
