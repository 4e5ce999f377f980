"""What `improve` returns: the figures, with the ways to print, draw and save them."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from menagerie_scale.findings import messages
from menagerie_scale.io.output.folders import Writer
from menagerie_scale.io.output.marks import FUSION_MARK
from menagerie_scale.io.output.serial import to_json, to_plain
from menagerie_scale.report.terminal import Blocks, Cut, doubts, passage, tabulated
from menagerie_scale.report.view import Block, Overview, Picture, Section, picture
from menagerie_scale.report.wording.numbers import rate
from menagerie_scale.results.keys import namer
from menagerie_scale.results.pseudonyms import renamed_ids, renamed_result
from menagerie_scale.results.saving import write_subjects
from menagerie_scale.results.stored import StoredResult
from menagerie_scale.tools.improve import wording
from menagerie_scale.tools.improve.result import ImprovementFigures

_OFFSETS, _FUSION = "offsets.parquet", "fusion.json"


class Improvements(ImprovementFigures, StoredResult):
    """Remedies ranked by their gain, with the figures of improvements.json as attributes.

    Attributes
    ----------
    target_fmr, is_target_given
        The operating point, at which each `fnmr` is read, and whether `threshold` set it.
    allowed_false_matches
        What each remedy may make there: as many as the scores do now, or else 3.
    alpha
        The chance that any verdict is wrong.
    remedies
        Those that help come first, by their gain. Those that the trial cannot support come last.
    what_if
        A merge and a re-enrolment, by how far each beats chance.
    fusion
        The weights, if other matchers were fused.
    findings, provenance
        As in an audit of the sources.
    offsets : pyarrow.Table
        By `subject_id`, the `offset` of subject thresholds, and Z-norm's `z_mean` and `z_sd`, from
        all their `impostor_scores` as the reference. `save` writes it as offsets.parquet.
    """

    file_name = "improvements.json"
    side_names = (_OFFSETS, _FUSION)

    def side_files(self) -> dict[str, Writer]:
        files: dict[str, Writer] = {}
        if self.offsets is not None:
            files[_OFFSETS] = partial(write_subjects, self.offsets)
        if self.fusion:
            header = {"format": FUSION_MARK, "format_version": self.format_version}
            weights = to_json({**header, **to_plain(self.fusion)})
            files[_FUSION] = lambda stream: stream.write(weights.encode())
        return files

    def summary_blocks(self) -> Blocks:
        return {
            "caveats": doubts(self.findings),
            "conclusion": passage(wording.headline(self), list(wording.conclusion(self))),
            "remedies": tabulated(wording.remedies_table(self)),
            "fusion": tabulated(wording.fusion_table(self)),
            "what if": passage("What if (not held out)", list(wording.what_if_sentences(self))),
        }

    def summary_cuts(self) -> Iterator[Cut]:
        yield "fusion", ""
        yield "conclusion", passage(wording.headline(self), [next(wording.conclusion(self))])
        yield "caveats", doubts(self.findings, is_short=True)
        yield "what if", ""

    def overview(self) -> Overview:
        best = self.remedies[0]
        tiles = [(rate(best.before.fnmr), wording.fnmr_at(self.target_fmr))]
        if best.verdict == "helps" and best.after:
            tiles.append((rate(best.after.fnmr), "with the best remedy"))
        return Overview(
            "What would help",
            ", ".join(source.name for source in self.provenance.sources),
            wording.headline(self),
            list(filter(None, wording.conclusion(self))),
            tiles,
            [wording.remedies_table(self)],
            messages(self.findings, changes_answer=True),
        )

    def main_picture(self) -> Picture | None:
        from menagerie_scale.tools.improve.plots import draw_gains  # Matplotlib is slow to import.

        caption = "Each remedy's gain and its interval. It helps if all of that is right of 0."
        return picture(draw_gains(self), caption) if wording.measured(self) else None

    def sections(self) -> list[Section]:
        curves = wording.curve_table("FNMR at each FMR", wording.systems(self))
        groups = [wording.groups_table(self, column) for column in self.remedies[0].before.groups]
        what_ifs: list[Block] = []
        for each, sentence in zip(self.what_if, wording.what_if_sentences(self), strict=True):
            what_ifs += [sentence, *wording.what_if_tables(each)]
        notes = messages(self.findings, changes_answer=False)
        return [
            Section(
                "Gains",
                "A remedy can gain at one threshold and lose at another.",
                [self.main_picture(), curves, wording.fusion_table(self)],
            ),
            Section(
                "Who is affected",
                "At the operating point. These figures have no intervals.",
                [wording.lambs_table(self), *groups],
            ),
            Section("What if", "Changes to the data, which cannot be held out.", what_ifs),
            Section("Notes", "What the audit of these scores noticed.", notes),
            Section("Method", "Every figure is also in improvements.json.", wording.METHOD),
        ]

    def __repr__(self) -> str:
        return f"<Improvements: {wording.headline(self)!r}>"


def pseudonymized(real: Improvements, key: bytes) -> Improvements:
    """Ids are often consecutive numbers, so their order is hidden too."""
    hidden: Improvements = renamed_result(replace(real, offsets=None), key)
    assert real.offsets is not None
    ids = renamed_ids(real.offsets["subject_id"], namer(key, "subject"))
    offsets = real.offsets.set_column(0, "subject_id", ids).sort_by("subject_id")
    what_if = tuple(
        replace(
            each,
            pairs=tuple((min(pair), max(pair)) for pair in each.pairs),
            samples=tuple(sorted(each.samples)),
        )
        for each in hidden.what_if
    )
    fusion = hidden.fusion
    if fusion:
        names = tuple(f"matcher {number}" for number in range(1, len(fusion.matchers) + 1))
        fusion = replace(fusion, matchers=names)
    return replace(hidden, what_if=what_if, fusion=fusion, offsets=offsets)
