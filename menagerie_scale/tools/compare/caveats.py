"""What differs between audits other than the system, and so may explain a difference."""

from collections.abc import Iterator, Mapping

from menagerie_scale.report.wording.numbers import rate
from menagerie_scale.stats.figures import Figures
from menagerie_scale.text import listing, plural
from menagerie_scale.tools.compare.result import Caveat, Pair

_UNLIKE_FMRS = 3


def audit_caveats(audits: Mapping[str, Figures]) -> Iterator[Caveat]:
    def each(values: Mapping[str, str]) -> str:
        return listing([f"{value} in {name}" for name, value in values.items()])

    statistics = {name: _statistic(figures) for name, figures in audits.items()}
    if len(set(statistics.values())) > 1:
        yield Caveat(
            "statistic",
            f"The zoo plots rest on different statistics ({each(statistics)}), which alone moves "
            "subjects between corners. The other figures are not affected.",
        )
    thresholds = {name: figures.system_threshold for name, figures in audits.items()}
    fmrs = [at.fmr for at in thresholds.values()]
    is_chosen = any(at.source == "given" for at in thresholds.values())
    if is_chosen and max(fmrs) > _UNLIKE_FMRS * min(fmrs):
        rates = each({name: rate(at.fmr) for name, at in thresholds.items()})
        yield Caveat(
            "threshold",
            f"Subjects' errors were counted at unlike thresholds (an FMR of {rates}). The overlap "
            "of errors holds for those thresholds only.",
        )
    for name, figures in audits.items():
        if failed := figures.counts.missing_genuine:
            failures = plural(failed, "failed genuine comparison")
            yield Caveat("failures", f"{name} has {failures}: rejections here, except in the EER.")
        if any(point.approximate for point in figures.operating_points):
            message = f"{name} has 30 subjects or fewer, so its intervals are approximate."
            yield Caveat("few_subjects", message)
        for found in figures.findings:
            if found.changes_answer:
                yield Caveat("audit_finding", f"From the audit of {name}: {found.message}")


def _statistic(figures: Figures) -> str:
    zoo = figures.quartiles
    return f"rank within the top {zoo.top}" if zoo.statistic == "rank" else zoo.statistic


def pair_caveats(pair: Pair, first: Figures, second: Figures) -> Iterator[Caveat]:
    shared, both = pair.shared_subjects, f"{pair.first} and {pair.second}"
    only = {pair.first: pair.only_first, pair.second: pair.only_second}
    alone = [f"{subjects:,} only in {name}" for name, subjects in only.items() if subjects]
    impostors = [each.counts.impostor + each.counts.missing_impostor for each in (first, second)]
    if not shared:
        yield Caveat(
            "population",
            f"{both} have no subject in common, so a difference may come from the people. If those "
            "are the same, give each one id in both audits, and pseudonyms under one key.",
        )
    elif alone:
        yield Caveat(
            "population",
            f"{both} share {plural(shared, 'subject')}, with {listing(alone)}. Animals and errors "
            "are compared on those shared. Each DET curve is of its whole audit, so a difference "
            "between the curves may come from the people.",
        )
    elif pair.false_rejects.shared_errors is None or impostors[0] != impostors[1]:
        yield Caveat(
            "trials",
            f"{both} have the same subjects but not the same numbers of comparisons, so a "
            "difference may come from the samples. If these are other people under the same ids, "
            "read only the error rates.",
        )
