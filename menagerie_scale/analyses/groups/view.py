"""Groups in the conclusion, the summary and the report."""

from dataclasses import replace
from functools import cached_property
from typing import Any

from menagerie_scale.analyses.groups import wording
from menagerie_scale.analyses.groups.result import Grouping, Groupings
from menagerie_scale.analyses.groups.worst_served import MOST_GROUPS, Gap, gaps_by_column
from menagerie_scale.report.subject_columns import GROUP_PREFIX
from menagerie_scale.report.terminal import tabulated
from menagerie_scale.report.view import (
    Block,
    Colouring,
    Section,
    Statement,
    Step,
    Urgency,
    View,
    anchor,
    file_endings,
    picture,
)
from menagerie_scale.report.wording.part_rates import quoted
from menagerie_scale.text import clipped, listing

_MOST_IN_SUMMARY = 6


class GroupsView(View[Groupings]):
    place = "rates"
    plot_files = ("group-rates", "fmr-matrix")

    @cached_property
    def _gaps(self) -> dict[str, list[Gap]]:
        rates = {column: grouping.rates for column, grouping in self.own.items()}
        return gaps_by_column(rates, self.figures.system_threshold, self.figures.alpha)

    @cached_property
    def _imbalances(self) -> list[wording.Imbalance]:
        return wording.imbalances(self.own)

    def headline(self) -> str:
        if self._gaps or self._imbalances:
            return "Some groups of subjects fare differently from others."
        return ""

    def conclusion(self) -> list[str]:
        sentences = []
        if alike := [clipped(column) for column in self.own if column not in self._gaps]:
            sentences.append(f"By {listing(alike, 'or')}, no group is shown to fare worse.")
        if self._imbalances:
            sentences.append(wording.uneven_text(self._imbalances, most=1))
        return sentences

    def worst_served(self) -> list[Statement]:
        return [Statement(self._disparity(column), anchor(_title(column))) for column in self._gaps]

    def _disparity(self, column: str) -> str:
        told = "; ".join(map(str, self._gaps.get(column, ["no group is shown to fare worse"])))
        return f"By {clipped(column)}, {told}."

    def steps(self) -> list[Step]:
        """One step for a group that is large enough to act on, and one for thin groups."""
        to_explain, to_test = [], []
        for column, gaps in self._gaps.items():
            evidence, thin = anchor(_title(column)), {}
            for gap in gaps:
                for each in gap.worse[:MOST_GROUPS]:
                    if each.group.thin:
                        thin[each.name] = f"{quoted(each.name)} (now {each.group.subjects})"
                    else:
                        text = f"By {clipped(column)}, find out why {gap.errors} are {each}."
                        to_explain.append(Step(text, evidence, Urgency.DISPARITY))
            if thin:
                text = f"Test more subjects of {listing(list(thin.values()))}."
                to_test.append(Step(text, evidence, Urgency.DISPARITY))
        return to_explain[:1] + to_test[:1]

    def summary(self) -> list[str]:
        blocks, failures = [], self.figures.counts.missing_genuine > 0
        for column, grouping in self.own.items():
            table = wording.rates_table(column, grouping, failures, most=_MOST_IN_SUMMARY)
            imbalance = wording.imbalance_text(column, grouping, most=2)
            blocks.append(tabulated(replace(table, notes=[*table.notes, imbalance])))
        return blocks

    def sections(self, plots: Any) -> list[Section]:
        return [self._section(column, grouping, plots) for column, grouping in self.own.items()]

    def _section(self, column: str, grouping: Grouping, plots: Any) -> Section:
        name = clipped(column)
        caption = f"False accepts within and between the groups of {name}. Darker is worse."
        inside = sum(group.impostor for group in grouping.rates.values())
        # A matrix with only its diagonal would repeat the table.
        matrix: Block = "No impostor comparison crosses two groups."
        if sum(map(sum, grouping.matrix.comparisons)) > inside:
            matrix = picture(plots.fmr_matrix(column), caption)
        blocks = [
            self._disparity(column),
            wording.imbalance_text(column, grouping),
            picture(plots.group_rates(column), f"Error rates by {name}. Further left is better."),
            wording.rates_table(column, grouping, self.figures.counts.missing_genuine > 0),
            wording.imbalance_table(column, grouping),
            matrix,
            wording.fairness_table(grouping),
        ]
        lead = (
            "Does everyone fare alike at the system's one threshold? A group stands out if its "
            "interval lies wholly above the system's, or if the intervals of the two largest "
            "groups lie apart. It is named only if that holds up among so many groups and columns."
        )
        return Section(_title(column), lead, blocks)

    def colourings(self) -> dict[str, Colouring]:
        return {column: _colouring(column, grouping) for column, grouping in self.own.items()}

    def plot_stems(self) -> list[str]:
        endings = file_endings(list(self.own)).values()
        return [stem + ending for stem in ("zoo", *self.plot_files) for ending in endings]


def _title(column: str) -> str:
    return f"Groups: {column}"


def _colouring(column: str, grouping: Grouping) -> Colouring:
    known = [name for name, group in grouping.rates.items() if not group.missing]
    known.sort(key=lambda name: -grouping.rates[name].subjects)
    return Colouring(GROUP_PREFIX + column, list(grouping.rates), known)
