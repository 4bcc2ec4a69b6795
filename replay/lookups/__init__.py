"""Background queries on the store, for data that snapshots omit. None reads past the cursor."""
