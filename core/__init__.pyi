from . import testing as testing
from .components.hookspec import Run as Run, hookimpl as hookimpl
from .components.interfaces import (
    Classifier as Classifier,
    ContextRefiner as ContextRefiner,
    Dataset as Dataset,
    FeatureExtractor as FeatureExtractor,
    RelationModel as RelationModel,
    Segmenter as Segmenter,
)
from .components.registry import create as create, names as names
from .data.images import (
    IMAGE_SUFFIXES as IMAGE_SUFFIXES,
    open_image as open_image,
    orientation as orientation,
    read_photo as read_photo,
    upright_shape as upright_shape,
    visible_files as visible_files,
)
from .data.masks import (
    colour_table as colour_table,
    encoded as encoded,
    overlay as overlay,
    thumbnail as thumbnail,
)
from .data.photo import Photo as Photo
from .data.regions import Regions as Regions
from .data.relations import DIRECTIONS as DIRECTIONS, Relations as Relations, all_pairs as all_pairs
from .data.runs import Runs as Runs
from .data.samples import (
    Class as Class,
    DataProblem as DataProblem,
    Sample as Sample,
    Samples as Samples,
    default_colour as default_colour,
)
from .data.scene import LabelledScene as LabelledScene, Labelling as Labelling, Scene as Scene
from .data.tokens import Features as Features, TokenFeatures as TokenFeatures
from .errors import (
    ConfigError as ConfigError,
    DataError as DataError,
    ModelError as ModelError,
    PluginError as PluginError,
    RegionwiseError as RegionwiseError,
)
from .evaluation.analyses import results_table as results_table, study_tables as study_tables
from .evaluation.comparison import Comparison as Comparison, Profile as Profile, Record as Record
from .evaluation.evaluate import Evaluation as Evaluation, evaluate as evaluate
from .evaluation.study import study as study
from .evaluation.tables import Table as Table
from .evaluation.tally import Gain as Gain, Tally as Tally, ious as ious, recalls as recalls
from .inference.exact import solve as solve
from .inference.icm import icm as icm, local_optima as local_optima
from .inference.problem import (
    PairwiseProblem as PairwiseProblem,
    Solution as Solution,
    value_of as value_of,
    max_paired_regions as max_paired_regions,
)
from .inference.program import check_solver as check_solver
from .inference.statistics import ContextStatistics as ContextStatistics
from .inference.tuning import affordable as affordable, tune as tune
from .limits import MAX_CLASSES as MAX_CLASSES, MAX_PIXELS as MAX_PIXELS, MAX_REGIONS as MAX_REGIONS
from .pipeline.checks import Checked as Checked, check as check
from .pipeline.pipeline import Pipeline as Pipeline, load as load
from .runtime.context import (
    available_cores as available_cores,
    cached as cached,
    remembered as remembered,
    session as session,
)
from .runtime.files import write_bytes as write_bytes
from .runtime.kernels import fast_kernel as fast_kernel, kernel as kernel
from .runtime.workers import one_thread_each as one_thread_each, parallel_map as parallel_map
from .data.scaling import Scaling as Scaling
from .data.mask_files import (
    Mask as Mask,
    read_mask as read_mask,
    pack_colour as pack_colour,
    unpack_colour as unpack_colour,
    turn_upright as turn_upright,
)
from .data.text_files import (
    read_json as read_json,
    read_rows as read_rows,
    read_text as read_text,
    split_rows as split_rows,
    reading as reading,
)
from .data.coco import decode_segmentation as decode_segmentation
from .components.parameters import learned as learned
from .inference.softmax import softmax as softmax
from .runtime.workers import progress as progress
