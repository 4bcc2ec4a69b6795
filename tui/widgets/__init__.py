"""Panels that render view models as lines of text. They have no access to state or lookups."""
