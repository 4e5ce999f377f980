"""On whom the errors fall: their concentration, and the watch list."""

import numpy as np

from menagerie_scale import figures as f
from menagerie_scale.measurements import Counts, Measurements, RoleSums
from menagerie_scale.statistics import blame
from menagerie_scale.statistics.arrays import Flags, Members, in_units
from menagerie_scale.statistics.roles import Roles
from menagerie_scale.subject_table import mean_percentile


def concentration(roles: Roles, named: Members, corners: Members) -> f.Concentration:
    def share(members: Flags, role: str = "impostor") -> f.ErrorShare:
        return f.ErrorShare(
            subjects=int(np.count_nonzero(members)),
            false_rejects=blame.error_share(roles["genuine"].errors, members),
            false_accepts=blame.error_share(roles[role].errors, members),
        )

    return f.Concentration(
        animals={
            "goats": share(named["goat"]),
            "lambs": share(named["lamb"], "as_reference"),
            "wolves": share(named["wolf"], "as_probe"),
            **{f"{animal}s": share(members) for animal, members in corners.items()},
        },
        false_rejects=blame.concentration_curve(roles["genuine"]),
        false_accepts=blame.concentration_curve(roles["impostor"]),
    )


def watch_list(m: Measurements, roles: Roles, named: Members) -> f.WatchList:
    def describe(
        role: RoleSums, animal: str, places: Counts, all_errors: int
    ) -> tuple[f.WatchedSubject, ...]:
        percentiles = mean_percentile(role.rank_sum[places], role.scores[places])
        return tuple(
            f.WatchedSubject(
                subject_id=m.subject_ids[place].as_py(),
                named=bool(named[animal][place]),
                scores=int(role.scores[place]),
                failures=int(role.failures[place]),
                mean=in_units(role.mean[place], m.sign) if role.scores[place] else None,
                mean_percentile=percentile if role.scores[place] else None,
                errors=int(role.errors[place]),
                error_share=int(role.errors[place]) / all_errors if all_errors else None,
            )
            for place, percentile in zip(places.tolist(), percentiles.tolist(), strict=True)
        )

    rejects, accepts = int(m.threshold.false_non_matches), int(m.threshold.false_matches)
    references, probes = roles["as_reference"], roles["as_probe"]
    goats = np.append(blame.always_failed(m.genuine), blame.worst_subjects(m.genuine, -1))
    return f.WatchList(
        goats=describe(m.genuine, "goat", goats, rejects),
        lambs=describe(references, "lamb", blame.worst_subjects(references, 1), accepts),
        wolves=describe(probes, "wolf", blame.worst_subjects(probes, 1), accepts),
    )
