"""Identification in a summary and a report."""

from dataclasses import replace
from typing import Any, TypeVar

from menagerie_scale.analyses.identification import wording
from menagerie_scale.analyses.identification.result import AuditIdentification, Identification
from menagerie_scale.findings import Finding
from menagerie_scale.report.terminal import passage, tabulated
from menagerie_scale.report.view import Section, Step, Urgency, View, anchor, picture
from menagerie_scale.text import clipped, listing

Figures = TypeVar("Figures", bound=Identification)


class IdentificationView(View[AuditIdentification]):
    place = "rates"
    plot_files = ("cmc", "open-set", "projection")

    def conclusion(self) -> list[str]:
        return [f"Identification: {wording.headline(self.own)}"]

    def summary(self) -> list[str]:
        texts = [wording.scope(self.own), wording.ranks_text(self.own)]
        rates = replace(wording.rates_table(self.own), title="Error rates of searches", notes=[])
        return [passage("Identification", texts), tabulated(rates)]

    def sections(self, plots: Any) -> list[Section]:
        blocks = [block for section in sections(self.own, plots) for block in section.blocks]
        return [Section("Identification", wording.scope(self.own), blocks)]

    def without_id_order(self) -> tuple[AuditIdentification, list[Finding]]:
        return without_id_order(self.own), []


def without_id_order(found: Figures) -> Figures:
    """Given pseudonyms for ids, let those decide the order of equals."""
    if found.menagerie is None:
        return found
    tests: dict[str, Any] = {
        name: replace(
            test, worst=tuple(sorted(test.worst, key=lambda a: (a.log10_p, a.subject_id)))
        )
        for name, test in wording.animal_tests(found.menagerie).items()
    }
    return replace(found, menagerie=replace(found.menagerie, **tests))


def steps(found: Identification) -> list[Step]:
    steps = []
    if found.menagerie and found.menagerie.same_person:
        ids = [clipped(each, 40) for each in found.menagerie.same_person[0].subject_ids]
        text = f"Check whether {listing(ids)} are one person, and if so give --merge."
        steps.append(Step(text, anchor("Menagerie"), Urgency.RECORDS))
    tests = wording.animal_tests(found.menagerie)
    if named := [f"{name} ({test.named:,})" for name, test in tests.items() if test.named]:
        text = f"Review the samples of the named {listing(named)}."
        steps.append(Step(text, anchor("Menagerie"), Urgency.SUBJECTS))
    if found.gallery_curve and not found.projections:
        text = "See the false candidates at the size of gallery that you deploy: add --project."
        steps.append(Step(text, anchor("Gallery size"), Urgency.FURTHER_AUDIT))
    return steps


def sections(found: Identification, plots: Any) -> list[Section]:
    """`plots` are `SearchPlots`."""
    from menagerie_scale.report.plots.canvas import if_drawable  # Matplotlib is slow to import.

    tests = wording.animal_tests(found.menagerie)
    asked = {each.gallery_size: each for each in (*found.gallery_curve, *found.projections)}
    return [
        Section(
            "Error rates",
            "Intervals take the searching subject as the unit, and the gallery as fixed.",
            [
                wording.ranks_text(found),
                picture(if_drawable(plots.cmc), "Cumulative match characteristic (CMC)."),
                wording.rates_table(found),
                picture(if_drawable(plots.open_set), "FNIR against FPIR. Lower left is better."),
                *found.left_out,
            ],
        ),
        Section(
            "Gallery size",
            "Up to the trial's size the figures are exact means over all parts of its gallery. "
            "Beyond it, false candidates grow in proportion, if the people and their samples are "
            "like the trial's and a score does not depend on the rest of the gallery.",
            [
                picture(if_drawable(plots.projection), "Bands are 95% intervals."),
                wording.gallery_table([asked[size] for size in sorted(asked)]),
                wording.targets_table(found.projections),
            ],
        ),
        Section(
            "Menagerie",
            "Each pair of subjects counts once. A subject is held against those with about as many "
            "references or searches, and named only if far beyond chance.",
            [
                wording.animals_table(found.menagerie),
                *(wording.named_table(name, test) for name, test in tests.items()),
                wording.pairs_table(found.menagerie),
            ],
        ),
    ]
