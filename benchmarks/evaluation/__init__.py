"""The tasks of `evaluate.py`, and the protocol that they share."""
