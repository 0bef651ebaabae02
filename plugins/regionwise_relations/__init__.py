"""The eight directions: fuzzy ones on all pairs, or crisp ones on a sparse graph."""

import attrs
from attrs.validators import deep_iterable, ge, gt, le

import core


@attrs.frozen(kw_only=True)
class Fuzzy:
    """The paper's relations: the share of a region's pixels in each direction from another."""

    compactness: float = attrs.field(default=0.85, validator=[ge(0), le(1)])  # of the reduced box
    requirements = core.Requirements(max_regions=1_000)

    def relate(self, regions: core.Regions) -> core.Relations:
        pairs = core.all_pairs(len(regions))
        return core.Relations(pairs, core.fuzzy_degrees(regions, pairs, self.compactness))


@attrs.frozen(kw_only=True)
class Local:
    """For thousands of regions: each is related to its neighbours and to a few further away."""

    reaches: tuple[float, ...] = attrs.field(  # in widths of the mean region
        default=(2.0, 8.0), validator=deep_iterable(gt(0))
    )
    requirements = core.Requirements(worth_storing=False)

    def relate(self, regions: core.Regions) -> core.Relations:
        from regionwise_relations.local import relate

        return relate(regions, self.reaches)
