"""One module for each command. Heavy imports are `lazy`, so that `--help` is fast."""
