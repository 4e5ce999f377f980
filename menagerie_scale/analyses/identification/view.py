"""Identification in the summary and the report."""

from menagerie_scale.analyses.identification.result import Identification
from menagerie_scale.report.wording.numbers import rate
from menagerie_scale.text import listing, plural


def identification_text(found: Identification) -> str:
    ranks = [
        ("first" if rank == 1 else f"within the top {rank}")
        + f" in {rate(found.cmc[min(rank, len(found.cmc)) - 1])} of searches"
        for rank in sorted({1, found.top, min(10, len(found.cmc))} if found.cmc else ())
    ]
    point = found.at_threshold
    sentences = [
        f"For the {plural(found.mated_probes, 'probe')} of enrolled subjects, the right subject "
        f"comes {listing(ranks)}. At the system threshold and rank {found.top}, "
        f"{rate(point.fnir)} are missed (FNIR)."
        if ranks
        else "No probe belongs to an enrolled subject.",
        f"Of the {plural(found.unmated_probes, 'probe')} of subjects who are not enrolled, "
        f"{rate(point.fpir)} return someone (FPIR)."
        if found.unmated_probes
        else "Every probe's subject is enrolled, so there is no FPIR.",
    ]
    if found.failed_probes:
        sentences.append(f"Left out, as failures: {plural(found.failed_probes, 'probe')}.")
    return " ".join(sentences)
