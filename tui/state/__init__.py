"""Per-user state. Each object is changed only by its own methods. Does not import Textual."""
