"""Rules against a checker that works on pixels, and against brute force."""

import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

import core
from core.rules import keeping
from core.rules.language import read_rules, worded
from core.rules.layout import Layout
from core.rules.rules import RELATIONS, Rule
from core.rules.survey import rules_file

CLASSES = tuple(core.Class(number, name) for number, name in enumerate("abcd"))
CONES = {"above": [7, 0, 1], "right of": [1, 2, 3], "below": [3, 4, 5], "left of": [5, 6, 7]}


def objects_of(mask, kind):
    numbers, count = ndimage.label(mask == kind, np.ones((3, 3)))
    return [numbers == number for number in range(1, count + 1)]


def related(first, relation, second):
    if (first & second).any():
        return False
    if relation == "touching":
        return (ndimage.binary_dilation(first) & second).any()
    if relation == "inside":
        return ndimage.binary_fill_holes(second)[first].all()
    degrees = core.fuzzy_degrees(core.Regions(first + 2 * second - 1), [[0, 1]])
    return degrees[0, CONES[relation]].sum() > 0.5 + 1e-9


def holds(rule, mask):
    subjects = objects_of(mask, rule.subject)
    if rule.kind == "at most":
        return len(subjects) <= rule.count
    others = objects_of(mask, rule.other)
    found = (any(related(one, rule.relation, other) for other in others) for one in subjects)
    return all(found) if rule.kind == "always" else not any(found)


def random_rules(rng, class_count, count):
    lines = []
    while len(lines) < count:
        a, b = rng.choice(list("abcd"[:class_count]), 2, replace=False)
        kind = rng.choice(["never", "never", "always", "at most"])
        line = f"{a} {kind} {rng.choice(RELATIONS)} {b}"
        lines.append(f"at most {rng.integers(3)} {a}" if kind == "at most" else line)
        try:
            rules = read_rules(lines, CLASSES[:class_count])
        except core.ConfigError:
            lines.pop()
    return rules


def boxes(rng, class_count, count, void=False):
    mask = np.zeros((9, 10), int)
    for _ in range(count):
        (top, left), (height, width) = rng.integers(8, size=2), rng.integers(1, 6, 2)
        mask[top : top + height, left : left + width] = rng.integers(-void, class_count)
    return mask


def kept(rules, mask, rng):
    """The mask that keeps the rules, its changes, and each object's logits."""
    first = Layout.of(core.Runs.encode(mask))
    logits = -rng.random((len(first.labels), rules.class_count)) - 0.01
    logits[np.arange(len(logits)), first.labels] = 0
    try:
        runs, changes = keeping.keep(rules, core.Runs.encode(mask), lambda *_: logits, None)
    except core.DataError:
        return None, [], logits
    return runs.decode(), changes, logits


@given(st.integers(0, 10**6))
def test_breaches_equal_those_found_on_pixels(seed):
    rng = np.random.default_rng(seed)
    mask = boxes(rng, 3, 9, void=True) if seed % 2 else rng.choice([0, 0, 0, 1, 2, -1], (7, 8))
    rules = random_rules(rng, 3, 12)
    broken = set(Layout.of(core.Runs.encode(mask)).breaches(rules)[:, 0].tolist())
    assert broken == {index for index, rule in enumerate(rules.items) if not holds(rule, mask)}


@settings(max_examples=80)
@given(st.integers(0, 10**6))
def test_the_mask_is_the_most_probable_that_keeps_the_rules(seed):
    rng = np.random.default_rng(seed)
    mask, rules = boxes(rng, 3, 4), random_rules(rng, 3, 3)
    found, changes, logits = kept(rules, mask, rng)
    regions = Layout.of(core.Runs.encode(mask)).patches.regions

    def value(labels):
        return logits[np.arange(len(logits)), labels] @ regions.areas

    ranked = sorted(itertools.product(range(3), repeat=len(regions)), key=value, reverse=True)
    masks = (regions.paint(np.array(labels)) for labels in ranked)
    best = next((one for one in masks if all(holds(rule, one) for rule in rules.items)), None)
    assert (found is None) == (best is None)
    if best is not None:
        values = [value(one.ravel()[regions.anchors]) for one in (found, best)]
        assert values[0] == pytest.approx(values[1], rel=1e-3)
        assert sum(change.area for change in changes) == (found != mask).sum()


@given(st.integers(0, 10**6))
def test_without_any_search_a_noisy_mask_still_keeps_the_rules(seed):
    rng = np.random.default_rng(seed)
    mask, rules = rng.integers(4, size=(8, 9)).repeat(2, 0), random_rules(rng, 4, 7)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(keeping, "_WORK", 0)
        patch.setattr(keeping, "_LAST_RESORT", 0)
        found, changes, _ = kept(rules, mask, rng)
    can_fill = [all(holds(rule, np.full((2, 2), k)) for rule in rules.items) for k in range(4)]
    assert found is not None or not any(can_fill)
    assert found is None or all(holds(rule, found) for rule in rules.items)
    assert {change.rule for change in changes} <= {rule.text for rule in rules.items}


@given(st.integers(0, 10**6))
def test_the_rules_found_in_masks_are_those_that_they_keep(seed):
    rng = np.random.default_rng(seed)
    masks = [boxes(rng, 3, 5) for _ in range(5)]
    samples = [
        core.Sample(core.Photo(np.uint8(mask), str(at)), mask) for at, mask in enumerate(masks)
    ]
    found = read_rules(rules_file(samples, CLASSES[:3]), CLASSES[:3]).items
    assert all(holds(rule, mask) for rule in found for mask in masks)
    rule, support = Rule("never", 1, "below", 2), sum(1 in mask and 2 in mask for mask in masks)
    assert rule in found or support < 3 or not all(holds(rule, mask) for mask in masks)


NAMES = ["sky", "traffic light", "never inside", 'a 5" pipe', "men's", "#1", "Sky line", "'\""]
NAMED = tuple(core.Class(10 + number, name) for number, name in enumerate(NAMES))


@pytest.mark.parametrize(
    "line",
    [
        "sky never below traffic light",
        '  SKY\tNever  Below "Traffic Light".  # as typed',
        "sky never below \u201ctraffic light\u201d",
        "10 never below 11",
    ],
)
def test_a_rule_reads_as_people_type_it(line):
    assert read_rules(["# title", "", line], NAMED).items == (Rule("never", 0, "below", 1),)


def test_any_name_can_be_written_and_read_back():
    for a, b in itertools.permutations(range(len(NAMES)), 2):
        for rule in (Rule("always", a, "left of", b), Rule("at most", a, count=b)):
            assert read_rules([worded(rule, NAMED)], NAMED).items == (rule,)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\nskye never below sky", "line 2: there is no class 'skye'. The nearest is 'sky'"),
        ("sky never under men's", "line 1: 'sky never under men's' is not a rule"),
        ("sky nevr below 11", "line 1: .* is not a rule"),
        ("at most many sky", "line 1: .* is not a rule"),
        ("sky always touching sky", "line 1: 'touching' needs two different classes"),
        (
            "sky always touching 11\n\n11 never touching sky",
            "line 1 .* and line 3 .* cannot all hold",
        ),
        ("sky always above 11\n11 never below sky", "line 1 .* and line 2 .* cannot all hold"),
        ("sky always inside 11\n11 always inside 12\n12 always inside sky", "1 .* 2 .* 3 .* hold"),
        ("at most 0 sky\n11 always above sky", "line 1 .* and line 2 .* cannot all hold"),
        ("sky always above sky", "line 1 .* cannot hold"),
    ],
)
def test_a_mistake_gives_its_line(text, message):
    with pytest.raises(core.ConfigError, match=message):
        read_rules(text, NAMED)
