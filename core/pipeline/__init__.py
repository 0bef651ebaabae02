"""The model, its training, and the checks and splits of its data."""
