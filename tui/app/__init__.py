"""The Textual app and its one screen, which connect state, actions, presenters and widgets."""
