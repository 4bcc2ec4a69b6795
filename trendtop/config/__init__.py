"""User configuration: the settings file and the activity definitions."""
