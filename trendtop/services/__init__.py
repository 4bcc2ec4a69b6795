"""The use case of each command: read the input, fit models, return a result, print nothing."""
