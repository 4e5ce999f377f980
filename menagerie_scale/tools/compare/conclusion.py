"""What came of a comparison, for a reader who has never heard of a wolf."""

import re
from collections.abc import Sequence
from itertools import groupby

from menagerie_scale.report.wording.numbers import MISSING, number, share
from menagerie_scale.text import listing, plural
from menagerie_scale.tools.compare.result import Caveat, ComparisonFigures, FmrRange, Pair

FUSION_LIMITS = (
    "Fusion was not measured, and the overlap of errors does not predict it: a weak system fails "
    "different people too. To measure it, run menagerie improve with --fuse."
)


def span(each: FmrRange) -> str:
    return f"{share(each.lowest_fmr)} to {share(each.highest_fmr)}"


def _wins(ranges: Sequence[FmrRange]) -> list[tuple[str | None, str]]:
    """Each winner and their FMRs, lowest first. Ranges that only doubt divides are told as one."""
    decided = [each for each in reversed(ranges) if each.better is not None]
    wins = []
    for name, run in groupby(decided, lambda each: each.better):
        won = list(run)
        whole = span(FmrRange(won[0].lowest_fmr, won[-1].highest_fmr, name))
        which = "some FMRs" if len(won) > 1 else "FMRs"
        wins.append((name, f"at {which} from {whole}"))
    return wins


def _differences(pair: Pair) -> str:
    """Say which rates are shown to differ, if any."""
    words = {"worse": "a higher", "better": "a lower"}
    own: list[str] = []
    at_first: list[str] = []
    for key, each in pair.differences.items():
        if each.verdict in words:
            name, _, where = key.partition("_")
            (at_first if where else own).append(f"{words[each.verdict]} {name.upper()}")
    sentences = []
    if own:
        sentences.append(f"{pair.second} has {listing(own)} than {pair.first}.")
    if at_first:
        sentences.append(
            f"At the threshold of {pair.first}, {pair.second} has {listing(at_first)}."
        )
    return " ".join(sentences)


def headline(comparison: ComparisonFigures) -> str:
    which, better = ("either", "better") if len(comparison.systems) == 2 else ("any", "best")
    if not comparison.ranges:
        return "There are too few impostor scores to rank these systems."
    match _wins(comparison.ranges):
        case [] if len(comparison.pairs) == 1 and _differences(comparison.pairs[0]):
            return _differences(comparison.pairs[0])
        case []:
            return f"These scores do not show {which} system to be the {better}."
        case [(name, where)]:
            return f"{name} is {better} {where}."
        case _:
            return f"The curves cross: which system is {better} depends on the FMR."


def _ranking(ranges: Sequence[FmrRange], names: Sequence[str]) -> str:
    def rivals(name: str | None) -> str:
        if len(names) > 2:
            return "all the others"
        return "the other" if name is None else names[1 - names.index(name)]

    if not ranges:
        return "A DET curve needs at least 30 impostor scores."
    whole = span(FmrRange(ranges[-1].lowest_fmr, ranges[0].highest_fmr, None))
    opening = f"The scores cover false match rates (FMR: impostors accepted) from {whole}."
    sentences = [
        f"{name} rejects fewer genuine users than {rivals(name)} {where}."
        for name, where in _wins(ranges)
    ]
    if not sentences:
        sentences.append(
            "At no single FMR is one system shown to reject fewer genuine users than "
            f"{rivals(None)}, which is no proof that they are equal."
        )
    elif any(each.better is None for each in ranges):
        sentences.append("Elsewhere the difference is within the uncertainty.")
    return " ".join([opening, *sentences])


def _crossing(pair: Pair) -> str:
    if pair.crossings:
        places = [f"between {share(low)} and {share(high)}" for low, high in pair.crossings]
        return f" The curves cross at an FMR {listing(places)}, so no single number ranks them."
    if pair.measured_curves_cross:
        return " The measured curves cross, but chance may explain that."
    return ""


def two_places(value: float | None) -> str:
    return MISSING if value is None else f"{round(value, 2) + 0.0:.2f}"


def _animals(pair: Pair) -> str:
    corners = pair.corners
    genuine = pair.correlations["genuine_mean"].rho
    impostor = pair.correlations["impostor_mean"].rho
    lasting = [name for name, each in pair.animals.items() if each.verdict == "above chance"]
    if corners.verdict == "untestable":
        text = "The data allow no test of whether subjects keep their corner of the zoo plot."
    else:
        kappa = corners.adjusted_kappa or 0
        strength = "strongly" if kappa >= 0.6 else "moderately" if kappa >= 0.2 else "slightly"
        how = {"above chance": f"{strength} beyond", "below chance": "less than by"}
        text = (
            f"On who is in which corner of the zoo plot, they agree "
            f"{how.get(corners.verdict, 'about as much as by')} chance (kappa {two_places(kappa)})."
        )
    if lasting:
        text += f" More people than by chance are {listing(lasting)} under both."
    if genuine is not None and impostor is not None:
        text += (
            f" Their rankings of the subjects correlate at {two_places(genuine)} for genuine "
            f"scores and {two_places(impostor)} for impostor scores, where 1 is the same order."
        )
    return text


def _errors(pair: Pair) -> str:
    rejects = pair.false_rejects
    if not (rejects.first or rejects.second):
        return "Neither rejects some subjects more often than others."
    return (
        f"{pair.first} rejects {plural(rejects.first, 'subject')} more often than its average, and "
        f"{pair.second} does so to {rejects.second:,}. They have {rejects.both:,} of these in "
        f"common, where independent systems would have {number(rejects.expected, 2)}."
    )


def pair_conclusion(pair: Pair) -> list[str]:
    ranking = _ranking(pair.ranges, [pair.first, pair.second]) + _crossing(pair)
    of_subjects = [_animals(pair), _errors(pair)] if pair.shared_subjects else []
    return list(filter(None, [ranking, _differences(pair), *of_subjects]))


def conclusion(comparison: ComparisonFigures) -> list[str]:
    """Short paragraphs to follow the headline."""
    if len(comparison.pairs) == 1:
        paragraphs = pair_conclusion(comparison.pairs[0])
        return [text for text in paragraphs if text != headline(comparison)]
    return [_ranking(comparison.ranges, [system.name for system in comparison.systems])]


def one_of_each_kind(caveats: Sequence[Caveat]) -> list[str]:
    """Many systems give the same caveat again and again. Every overruled doubt is still named."""
    first: dict[str, str] = {}
    for caveat in caveats:
        first.setdefault(caveat.kind, caveat.message)
    others = [caveat.message for caveat in caveats if caveat.message != first[caveat.kind]]
    accepted = sorted(set(re.findall(r" \(--accept \w+\)", " ".join(others))))
    more = f"--verbose has {len(others)} more like these{''.join(accepted)}." if others else ""
    return [*first.values(), more]
