"""The post schema, and the array, frame and time functions that all packages share."""
