"""Another model's output as the first three stages, so that any refiner can be tried on it."""

from regionwise_given.classifier import GivenClassifier
from regionwise_given.regions import GivenRegions
from regionwise_given.scores import GivenScores

__all__ = ["GivenClassifier", "GivenRegions", "GivenScores"]
