"""Pure functions from values to text. Does not import Textual."""
