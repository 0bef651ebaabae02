"""The values that flow between components."""

from core.data.features import Features, TokenFeatures
from core.data.levels import Levels, sample_of
from core.data.photo import Box, Photo, as_photo
from core.data.prediction import Prediction, RuleChange, led_by
from core.data.regions import Regions
from core.data.relations import DIRECTIONS, Relations, all_pairs
from core.data.runs import Runs, resized, sum_by_pair
from core.data.samples import Class, DataProblem, Sample, Samples, class_faults, id_table, mask_of
from core.data.scene import LabelledScene, Labelling, Scene, ScoreMap
