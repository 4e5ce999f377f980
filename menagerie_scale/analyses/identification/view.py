"""Identification in the summary and the report."""

from typing import Any

from menagerie_scale.analyses.identification.result import Identification
from menagerie_scale.report.terminal import passage
from menagerie_scale.report.view import Section, View, picture
from menagerie_scale.report.wording.numbers import rate
from menagerie_scale.text import listing, plural


class IdentificationView(View[Identification]):
    place = "rates"
    plot_files = ("cmc", "open-set")

    def summary(self) -> list[str]:
        return [passage("Identification", [_text(self.own)])]

    def sections(self, plots: Any) -> list[Section]:
        blocks = [
            _text(self.own),
            picture(plots.if_drawable("cmc"), "Cumulative match characteristic (CMC)."),
            picture(plots.if_drawable("open-set"), "Open-set search. Lower left is better."),
        ]
        lead = "Each probe is searched against the subjects that it was compared with."
        return [Section("Identification", lead, blocks)]


def _text(found: Identification) -> str:
    point = found.at_threshold
    mated = "No probe belongs to an enrolled subject."
    if found.cmc:
        ranks = [_share_within(found, n) for n in sorted({1, found.top, min(10, len(found.cmc))})]
        mated = (
            f"For the {plural(found.mated_probes, 'probe')} of enrolled subjects, the right "
            f"subject comes {listing(ranks)}. At the system threshold and rank {found.top}, "
            f"{rate(point.fnir)} are missed (FNIR)."
        )
    unmated = "Every probe's subject is enrolled, so there is no FPIR."
    if found.unmated_probes:
        unmated = (
            f"Of the {plural(found.unmated_probes, 'probe')} of subjects who are not enrolled, "
            f"{rate(point.fpir)} return someone (FPIR)."
        )
    if found.failed_probes:
        return f"{mated} {unmated} Left out, as failures: {plural(found.failed_probes, 'probe')}."
    return f"{mated} {unmated}"


def _share_within(found: Identification, rank: int) -> str:
    where = "first" if rank == 1 else f"within the top {rank}"
    return f"{where} in {rate(found.cmc[min(rank, len(found.cmc)) - 1])} of searches"
