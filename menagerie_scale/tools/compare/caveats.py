"""What differs between audits other than the system, and so may explain a difference."""

from collections.abc import Iterable, Iterator, Mapping

from menagerie_scale.findings import messages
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
    failed = {
        name: plural(figures.counts.missing_genuine, "failed genuine comparison")
        for name, figures in audits.items()
        if figures.counts.missing_genuine
    }
    if failed:
        told = listing([f"{name} has {failures}" for name, failures in failed.items()])
        yield Caveat("failures", f"{told}: rejections here, except in the EER.")
    if few := [name for name, figures in audits.items() if _is_approximate(figures)]:
        message = (
            f"The intervals of {listing(few)} are approximate: they rest on 30 subjects or fewer."
        )
        yield Caveat("few_subjects", message)
    doubted: dict[str, list[str]] = {}
    for name, figures in audits.items():
        for message in messages(figures.findings, changes_answer=True):
            doubted.setdefault(message, []).append(name)
    for message, names in doubted.items():
        audit = "audit" if len(names) == 1 else "audits"
        yield Caveat("audit_finding", f"From the {audit} of {listing(names)}: {message}")


def _is_approximate(figures: Figures) -> bool:
    return any(point.approximate for point in figures.operating_points)


def _statistic(figures: Figures) -> str:
    zoo = figures.quartiles
    return f"rank within the top {zoo.top}" if zoo.statistic == "rank" else zoo.statistic


def pair_caveats(pairs: Iterable[Pair], audits: Mapping[str, Figures]) -> Iterator[Caveat]:
    """Each is told of the first pair that has it, and the other pairs are counted."""

    def impostors(name: str) -> int:
        return audits[name].counts.impostor + audits[name].counts.missing_impostor

    disjoint, overlapping, unequal = [], [], []
    for pair in pairs:
        if not pair.shared_subjects:
            disjoint.append(pair)
        elif pair.only_first or pair.only_second:
            overlapping.append(pair)
        elif pair.false_rejects.shared_errors is None or (
            impostors(pair.first) != impostors(pair.second)
        ):
            unequal.append(pair)
    if disjoint:
        yield Caveat(
            "population",
            f"{_first_of(disjoint)} have no subject in common, so a difference may come from the "
            "people. If those are the same, give each one id in both audits, and pseudonyms under "
            "one key.",
        )
    if overlapping:
        pair = overlapping[0]
        only = {pair.first: pair.only_first, pair.second: pair.only_second}
        alone = [f"{subjects:,} only in {name}" for name, subjects in only.items() if subjects]
        others = f" The subjects differ in {_more(overlapping)} too." if overlapping[1:] else ""
        yield Caveat(
            "population",
            f"{pair.first} and {pair.second} share {plural(pair.shared_subjects, 'subject')}, with "
            f"{listing(alone)}.{others} Animals and errors are compared on those shared. Each DET "
            "curve is of its whole audit, so a difference between the curves may come from the "
            "people.",
        )
    if unequal:
        yield Caveat(
            "trials",
            f"{_first_of(unequal)} have the same subjects but not the same numbers of comparisons, "
            "so a difference may come from the samples. If these are other people under the same "
            "ids, read only the error rates.",
        )


def _first_of(pairs: list[Pair]) -> str:
    both = f"{pairs[0].first} and {pairs[0].second}"
    return f"{both}, like {_more(pairs)}," if len(pairs) > 1 else both


def _more(pairs: list[Pair]) -> str:
    return f"{plural(len(pairs) - 1, 'more pair')} of audits"
