"""The interfaces, and how their implementations are found, built and checked."""
