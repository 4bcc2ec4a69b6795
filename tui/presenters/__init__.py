"""Functions from state and lookups to view models. Does not import Textual."""
