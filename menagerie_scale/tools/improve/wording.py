"""What `improve` found, in sentences and tables."""

from collections.abc import Iterator, Sequence

import numpy as np

from menagerie_scale.report.wording.numbers import MISSING, number, rate, share
from menagerie_scale.report.wording.table import Cell, Row, Table, figure, identifier
from menagerie_scale.text import listing, plural
from menagerie_scale.tools.improve.result import (
    ImprovementFigures,
    Performance,
    Rates,
    Remedy,
    WhatIf,
)

TITLES = {
    "z-norm": "Z-norm",
    "t-norm": "T-norm",
    "s-norm": "S-norm",
    "subject-thresholds": "Subject thresholds",
    "fusion": "Fusion",
    "merge": "Merge",
    "re-enrol": "Re-enrol",
}
_HOW_TO_DEPLOY = {
    "z-norm": "Use (score - z_mean) / z_sd, with each reference's figures in offsets.parquet.",
    "t-norm": "Compare each probe with a cohort of other references, and standardize its scores "
    "by their mean and SD.",
    "s-norm": "Average two scores: (score - z_mean) / z_sd, from offsets.parquet, and the score "
    "standardized by the probe's mean and SD against a cohort of other references.",
    "subject-thresholds": "Use score - offset, with each reference's offset in offsets.parquet.",
    "fusion": "Add the intercept in fusion.json to the matchers' scores times their weights.",
}
METHOD = [
    "The subjects are split in two by a hash of their ids. Z-norm standardizes a score by its "
    "reference's impostor scores against the half that its probe is not in. T-norm does the same "
    "by the probe sample's, and S-norm is the mean of the two. A subject threshold is the "
    "reference's mean impostor score less the population's, shrunk if they met few partners. "
    "A genuine probe that also serves as a reference is left out of that mean. "
    "Fusion is a logistic regression with balanced classes, fitted within one half and applied to "
    "the other half's references. So no score is measured by what was fitted to it.",
    "A gain is a paired difference, with the subject as the unit. The intervals are widened for "
    "the number of remedies, so that all hold at once. They are for this population and these "
    "capture conditions: check the threshold on new scores before you deploy it.",
    "A what-if is chosen by the errors that it removes, so it gains something in any system. "
    '"By chance" is what the same choice would leave if the errors fell at random on the '
    "comparisons. Check the subjects' records before you merge or re-enrol anyone.",
]


def _percent(fmr: float) -> str:
    return np.format_float_positional(100 * fmr, 2, fractional=False, trim="-") + "%"


def fnmr_at(fmr: float) -> str:
    return f"FNMR at an FMR of {_percent(fmr)}"


def measured(found: ImprovementFigures) -> list[tuple[Remedy, Performance]]:
    return [(remedy, remedy.after) for remedy in found.remedies if remedy.after]


def headline(found: ImprovementFigures) -> str:
    if not measured(found):
        return "These scores cannot support any remedy"
    best = found.remedies[0]
    if best.verdict != "helps":
        return "No remedy is shown to help"
    return f"First try: {TITLES[best.name]}"


def conclusion(found: ImprovementFigures) -> Iterator[str]:
    best, name = found.remedies[0], fnmr_at(found.target_fmr)
    before = rate(best.before.fnmr)
    if best.verdict == "helps" and best.after:
        after = best.after
        beyond = "or more" if after.polarity == "similarity" else "or less"
        yield (
            f"It takes the {name} from {before} to {rate(after.fnmr)}, on scores that "
            f"it was not fitted to. {_HOW_TO_DEPLOY[best.name]} "
            f"Then accept scores of {after.threshold:.9g} {beyond}."
        )
        yield " ".join(_side_effects(best.before, after))
    else:
        yield f"The {name} is {before}."
        if "fusion" not in [remedy.name for remedy in found.remedies]:
            yield "A second matcher may do more: try one with --fuse."


def _side_effects(before: Performance, after: Performance) -> Iterator[str]:
    if before.lambs.named:
        yield (
            f"Named lambs ({before.lambs.named:,}) were the reference in "
            f"{share(before.lambs.false_match_share)} of the false matches, and would be in "
            f"{share(after.lambs.false_match_share)}."
        )
    elif before.lambs.verdict == "present":
        yield (
            f"The lambs' rank ICC goes from {number(before.lambs.rank_icc, 2)} to "
            f"{number(after.lambs.rank_icc, 2)}."
        )
    for column, old in before.groups.items():
        new = after.groups[column]
        yield (
            f"By {column}, the gap in FMR goes from {rate(old.fmr.gap)} to {rate(new.fmr.gap)}, "
            f"and that in FNMR from {rate(old.fnmr.gap)} to {rate(new.fnmr.gap)}."
        )


def _points(gain: float) -> str:
    return f"{100 * gain:+.2f}" if gain == 0 or abs(gain) >= 5e-4 else f"{100 * gain:+.2g}"


def remedies_table(found: ImprovementFigures) -> Table:
    def row(name: str, rates: Rates, remedy: Remedy | None = None) -> Row:
        gain, ends = (remedy.gain, remedy.interval) if remedy else (None, None)
        return {
            "Remedy": name,
            "EER": figure(rates.eer, rate),
            "FNMR": figure(rates.fnmr, rate),
            "Gain": Cell("" if gain is None else _points(gain), "number", gain),
            "Interval": Cell(" to ".join(map(_points, ends or ())), "number"),
            "Verdict": Cell(remedy.verdict, "verdict") if remedy else "",
        }

    rows = [row(TITLES[remedy.name], after, remedy) for remedy, after in measured(found)]
    notes = [
        f"The gain is the fall in the {fnmr_at(found.target_fmr)}, in percentage points. "
        f"Each remedy may make {found.allowed_false_matches:,} false matches. "
        f"All the intervals hold at {share(1 - found.alpha)}."
    ]
    for lacks in dict.fromkeys(remedy.lacks for remedy in found.remedies if remedy.lacks):
        names = [TITLES[remedy.name] for remedy in found.remedies if remedy.lacks == lacks]
        notes.append(f"Not tried: {listing(names)}. {lacks}")
    return Table("Remedies", [row("As it is", found.remedies[0].before), *rows], notes)


def beyond_chance(found: ImprovementFigures, what_if: WhatIf) -> tuple[float, str, list[float]]:
    """Return what it gains over chance, the figure's name, and that before, after and by chance.

    Where no operating point was given, the figure is that in which it gains most.
    """
    if not (what_if.after and what_if.by_chance):
        return -1, "", []
    stages = what_if.before, what_if.after, what_if.by_chance
    figures = {fnmr_at(found.target_fmr): [rates.fnmr for rates in stages]}
    if not found.is_target_given:
        for fmr in what_if.after.fnmr_by_fmr:
            figures[fnmr_at(float(fmr))] = [rates.fnmr_by_fmr[fmr] for rates in stages]
    gains = [(min(each[0], each[2]) - each[1], name, each) for name, each in figures.items()]
    # The operating point comes first, and stays unless another gains a percentage point more.
    best, own = max(gains), gains[0]
    return best if best[0] > max(own[0], 0) + 0.01 else own


def what_if_sentences(found: ImprovementFigures) -> Iterator[str]:
    for what_if in found.what_if:
        if what_if.lacks:
            yield f"{TITLES[what_if.name]}: nothing to try. {what_if.lacks}"
            continue
        if what_if.pairs:
            first = " and ".join(f"'{subject}'" for subject in what_if.pairs[0])
            change = f"Merging {first}"
            if more := len(what_if.pairs) - 1:
                change += f", and {plural(more, 'more pair')},"
        else:
            noun = "subject" if what_if.samples[0][1] is None else "sample"
            change = f"Re-enrolling the worst {plural(len(what_if.samples), noun)}"
        _, name, rates = beyond_chance(found, what_if)
        before, after, by_chance = map(rate, rates)
        yield (
            f"{change} takes the {name} from {before} to {after}. In a system with nothing wrong, "
            f"the same choice would leave {by_chance}."
        )


def curve_table(title: str, systems: Sequence[tuple[str, Rates]]) -> Table:
    rows: list[Row] = []
    for name, rates in systems:
        rows.append({"Scores": name, "EER": figure(rates.eer, rate)})
        for fmr in systems[0][1].fnmr_by_fmr:
            rows[-1][f"FNMR at {_percent(float(fmr))}"] = figure(rates.fnmr_by_fmr.get(fmr), rate)
    return Table(title, rows)


def systems(found: ImprovementFigures) -> list[tuple[str, Performance]]:
    afters = [(TITLES[remedy.name], after) for remedy, after in measured(found)]
    return [("As it is", found.remedies[0].before), *afters]


def lambs_table(found: ImprovementFigures) -> Table:
    any_named = found.remedies[0].before.lambs.named > 0
    rows: list[Row] = [
        {
            "Scores": name,
            "Lambs": Cell(system.lambs.verdict, "verdict"),
            "Rank ICC": figure(system.lambs.rank_icc, lambda icc: number(icc, 2)),
            "Named": figure(system.lambs.named),
            "False matches against those first named": (
                figure(system.lambs.false_match_share, share) if any_named else None
            ),
        }
        for name, system in systems(found)
    ]
    note = "The rank ICC is the share of the variance of impostor ranks that follows the reference."
    return Table("Lambs", rows, [note])


def groups_table(found: ImprovementFigures, column: str) -> Table:
    rows: list[Row] = []
    for name, system in systems(found):
        rows.append({"Scores": name})
        fairness = system.groups[column]
        for kind, disparity in (("FMR", fairness.fmr), ("FNMR", fairness.fnmr)):
            rows[-1][f"Gap in {kind}"] = figure(disparity.gap, rate)
            rows[-1][f"Highest {kind}"] = Cell(disparity.highest or MISSING, "name")
    return Table(
        f"Groups by {column}", rows, ["A gap is the highest group's rate less the lowest."]
    )


def fusion_table(found: ImprovementFigures) -> Table:
    rows: list[Row] = []
    if fusion := found.fusion:
        columns = zip(fusion.matchers, fusion.weights[0].weights, fusion.missing, strict=True)
        rows = [
            {
                "Matcher": identifier(name),
                "Weight": figure(weight, number),
                "Failed or lacking": figure(missing),
            }
            for name, weight, missing in columns
        ]
    note = "A comparison that a matcher failed or lacks is fused from the others' scores."
    return Table("Fusion", rows, [note])


def what_if_tables(what_if: WhatIf) -> list[Table]:
    if not (what_if.after and what_if.by_chance):
        return []
    stages = [
        ("As it is", what_if.before),
        ("After", what_if.after),
        ("By chance", what_if.by_chance),
    ]
    pairs: list[Row] = [
        {"Subject": identifier(one), "Other subject": identifier(other)}
        for one, other in what_if.pairs
    ]
    samples: list[Row] = [
        {"Subject": identifier(subject), "Sample": identifier(sample) if sample else None}
        for subject, sample in what_if.samples
    ]
    chosen = Table("Merged, likeliest first", pairs), Table("Left out", samples)
    return [curve_table(TITLES[what_if.name], stages), *chosen]
