"""The zoo plot: its axes, and the animals in its corners."""

import numpy as np

from menagerie_scale import figures as f
from menagerie_scale.measurements import Measurements, RoleSums
from menagerie_scale.options import AnalysisOptions
from menagerie_scale.statistics import quartiles
from menagerie_scale.statistics.arrays import Members, in_units, per_score
from menagerie_scale.statistics.roles import Roles
from menagerie_scale.subject_table import Axes


def zoo_axes(m: Measurements, impostor: RoleSums, statistic: str) -> Axes:
    if statistic == "mean":
        return Axes(m.genuine.mean, impostor.mean, m.sign)
    if statistic == "errors":
        fnmr = per_score(m.genuine.errors, m.genuine.scores)
        return Axes(0.0 - fnmr, per_score(impostor.errors, impostor.scores), 1)
    assert m.probes is not None
    return Axes(*m.probes.extreme, m.sign) if statistic == "extreme" else Axes(*m.probes.rank, 1)


def worms_doves_chameleons_phantoms(
    axes: Axes, roles: Roles, options: AnalysisOptions
) -> tuple[f.Quartiles, Members]:
    placed = axes.placed
    genuine = quartiles.quarters(axes.genuine[placed])
    impostor = quartiles.quarters(axes.impostor[placed])
    strata = quartiles.count_strata(
        roles["genuine"].scores[placed], roles["impostor"].scores[placed], options.statistic
    )
    tests = quartiles.quartile_tests(genuine, impostor, strata, options.alpha)
    corners = {animal: np.zeros_like(placed) for animal in tests}
    for animal, flags in corners.items():
        flags[placed] = quartiles.members(animal, genuine, impostor)

    def cuts(axis: quartiles.Quarters) -> f.QuartileCuts:
        low, high = axis["low"].cut, axis["high"].cut
        return f.QuartileCuts(*(cut and in_units(cut, axes.sign) for cut in (low, high)))

    return f.Quartiles(
        **{f"{animal}s": test for animal, test in tests.items()},
        statistic=options.statistic,
        top=options.top,
        subjects=len(strata),
        genuine_cuts=cuts(genuine),
        impostor_cuts=cuts(impostor),
    ), corners
