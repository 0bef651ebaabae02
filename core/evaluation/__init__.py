"""Scoring a pipeline, comparing pipelines, and writing the results."""
