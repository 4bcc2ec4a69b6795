"""The terminal user interface: key -> action -> state -> presenter -> view model -> widget."""
