"""What the keys do, and the controllers that act in place of the user. Does not import Textual."""
