"""The SSH server: one shared playback, and a monitor session for each client."""
