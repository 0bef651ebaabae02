"""The six interfaces, and how their implementations are found, built and held to account."""
