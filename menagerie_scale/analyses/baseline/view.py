"""What has changed since the baseline, in the summary and the report."""

from collections.abc import Mapping
from typing import Any

from menagerie_scale.analyses.baseline.result import Changes
from menagerie_scale.report.terminal import tabulated
from menagerie_scale.report.view import Section, Step, Urgency, View, anchor
from menagerie_scale.report.wording.animals import ANIMALS, name_cell
from menagerie_scale.report.wording.differences import differences_table, movement
from menagerie_scale.report.wording.numbers import threshold
from menagerie_scale.report.wording.table import Row, Table, figure, verdict_cell, verdict_words
from menagerie_scale.stats.differences import Difference
from menagerie_scale.text import listing, plural

_TITLE = "Since the baseline"
_NAMES = "Baseline", "Now"
_MOST_GROUPS_IN_SUMMARY = 4


class BaselineView(View[Changes]):
    place = "rates"

    def conclusion(self) -> list[str]:
        moved = [movement(name, each) for name, each in _shown(self.own.overall()).items()]
        overall = listing(moved) if moved else "no overall error rate is shown to have changed"
        sentences = [f"Since the baseline, {overall}."]
        if groups := _shown(self.own.by_group()):
            rose = sum(each.verdict == "worse" for each in groups.values())
            sentences.append(f"Of the groups' rates, {rose} rose and {len(groups) - rose} fell.")
        verdicts = [
            f'{name} (from "{verdict_words(each.verdict_before)}" to '
            f'"{verdict_words(each.verdict_after)}")'
            for name, each in self.own.animals.items()
            if each.verdict_before != each.verdict_after
        ]
        if verdicts:
            sentences.append(f"The verdict differs for {listing(verdicts)}, perhaps by chance.")
        return sentences

    def steps(self) -> list[Step]:
        rates = self.own.overall() | self.own.by_group()
        return [
            Step(f"Find out why {movement(name, each)}.", anchor(_TITLE), Urgency.REQUIREMENT)
            for name, each in rates.items()
            if each.verdict == "worse"
        ][:1]

    def summary(self) -> list[str]:
        groups = list(_shown(self.own.by_group()).items())
        groups.sort(key=lambda group: group[1].before - group[1].after)
        return [tabulated(self._rates(self.own.overall() | dict(groups[:_MOST_GROUPS_IN_SUMMARY])))]

    def sections(self, plots: Any) -> list[Section]:
        lead = (
            "This audit against an earlier one. The intervals of a table hold together, and allow "
            "for the subjects whom the audits share. The FNMR counts failures as rejections."
        )
        note = (
            "The groups and conditions that both audits have. A group's FMR is over its own pairs."
        )
        groups = differences_table("Changes by group", self.own.by_group(), _NAMES, note)
        blocks = [self._rates(self.own.overall()), groups, self._animals()]
        return [Section(_TITLE, lead, blocks)]

    def _rates(self, differences: Mapping[str, Difference]) -> Table:
        own, now = self.own, self.figures.system_threshold.threshold
        shown = threshold(now, self.figures)
        note = f"At the baseline's threshold ({shown})"
        if now != own.threshold:
            # The baseline's may be on another scale, which these scores' digits would round away.
            note = f"At the baseline's threshold ({own.threshold:.5g}) before, and at {shown} now"
        note += f". The audits share {plural(own.shared_subjects, 'subject')}."
        if not own.shared_subjects:
            note += " To pair the same people, use the same ids and any key of the baseline."
        return differences_table("Changes since the baseline", differences, _NAMES, note)

    def _animals(self) -> Table:
        rows: list[Row] = []
        for animal in ANIMALS:
            change = self.own.animals[animal.name]
            row: Row = {
                "": name_cell(animal),
                "Baseline": verdict_cell(change.verdict_before),
                ("before", "Subjects"): figure(change.before),
                "Now": verdict_cell(change.verdict_after),
                ("after", "Subjects"): figure(change.after),
            }
            if self.own.shared_subjects:
                row["Still"], row["Newly"] = figure(change.still), figure(change.newly)
                row["No longer"] = figure(change.no_longer)
            rows.append(row)
        note = (
            "Goats, lambs and wolves count only those whom a test named. Some subjects change by "
            "chance. To test that, and see who stays, use compare."
        )
        return Table("Changes in the animals", rows, [note])


def _shown(differences: Mapping[str, Difference]) -> dict[str, Difference]:
    return {name: each for name, each in differences.items() if each.verdict != "not shown"}
