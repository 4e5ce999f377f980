"""What `identify` doubts, asks for or remarks, once the searches are read."""

from collections.abc import Iterator

import numpy as np

from menagerie_scale.analyses.identification import wording
from menagerie_scale.analyses.identification.searching import Searcher
from menagerie_scale.analyses.identification.shape import (
    NEARLY_ALL,
    STANDARD_ERRORS,
    lean_of_lists,
)
from menagerie_scale.analyses.identification.trial import (
    Gallery,
    SearchTrial,
    Shape,
    gallery_sizes,
)
from menagerie_scale.errors import InputError
from menagerie_scale.findings import Finding
from menagerie_scale.kernels.candidates import Searches
from menagerie_scale.stats.arrays import in_units

_LEAST_PILE = 10


def pile_at_the_best(searcher: Searcher) -> Iterator[Finding]:
    """Doubt a best score that many searches share, and that stands apart from all the others."""
    mates, rivals = searcher.searches.mate, searcher.searches.best
    best = max(mates.max(), rivals.max())
    of_mates, of_rivals = np.count_nonzero(mates == best), np.count_nonzero(rivals == best)
    if of_rivals >= _LEAST_PILE and searcher.source.cross_match:
        return  # No score that was computed here is a marker.
    if of_rivals < _LEAST_PILE and of_mates < max(_LEAST_PILE, np.isfinite(mates).sum() / 5):
        return
    # A marker hides the best rival of a search, but not the worst.
    others = np.concatenate([mates, rivals, searcher.searches.lowest])
    others = np.unique(others[(others > -np.inf) & (others < best)])
    if len(others) < _LEAST_PILE:
        return
    if best - others[-1] <= max((others[-1] - others[0]) / 10, 3 * np.median(np.diff(others))):
        return
    score = repr(in_units(float(best), searcher.reading.sign)).removesuffix(".0")
    if of_rivals >= _LEAST_PILE:
        message = (
            f"In {of_rivals:,} searches the best false candidate scores {score}, apart from all "
            f"other scores. If that marks a failure, give --missing-score {score}."
        )
        yield Finding("outlying_score", message, changes_answer=True)
    else:
        side = ">=" if searcher.reading.sign > 0 else "<="
        message = (
            f"In {of_mates:,} searches the mate scores {score}, apart from all other scores. If "
            f"those compare a sample with itself, give --self-scores '{side}{score}'."
        )
        yield Finding("genuine_at_best", message, changes_answer=True)


def require_side_lists(
    searcher: Searcher, gallery: Gallery, shape: Shape, has_searches: bool
) -> list[Finding]:
    """Ask for --enrolled or --searches where the rows cannot stand in for them."""
    searches, name = searcher.searches, searcher.source.name
    if shape.kind in ("whole", "partial"):
        return []
    named = searches.met + searches.has_mate
    shows_all = named.sum() >= NEARLY_ALL * gallery_sizes(searcher, gallery).sum()
    needs = []
    if not (gallery.is_listed or shows_all or _is_closed_set(searches, gallery, shape)):
        needs.append(
            "who is enrolled, and a search that missed its mate would pass for one that has none. "
            "List the gallery's subjects in a file, and give it with --enrolled FILE."
        )
    fills_lists = shape.is_padded and shape.length != 1
    lacks_searches = shape.kind == "floor" and not (has_searches or shows_all or fills_lists)
    empty = int(np.count_nonzero(searches.lengths == 0))
    if lacks_searches and not empty:
        needs.append(
            "the searches that found nothing. List every search in a file, and give it with "
            "--searches FILE."
        )
    if needs:
        kept = f"each search's best {shape.length}" if shape.kind == "top-k" else "the best scores"
        asked = " Nor can they show ".join(needs)
        raise InputError(f"{name}: the rows seem to be only {kept}. They cannot show {asked}")
    if not lacks_searches:
        return []
    message = (
        f"The rows are only the best scores, and {empty:,} of the searches have none. If those are "
        "just the ones that failed, the searches that found nothing are missing, and the FPIR "
        "would be too high. Then list every search in a file, and give it with --searches FILE."
    )
    return [Finding("unclear_searches", message, changes_answer=True)]


def _is_closed_set(searches: Searches, gallery: Gallery, shape: Shape) -> bool:
    """Whether those who search are just those who are returned, in what are clearly searches."""
    if not np.array_equal(np.unique(searches.subject), gallery.subjects):
        return False
    lean, error, _ = lean_of_lists(searches)
    return shape.kind == "floor" or lean > STANDARD_ERRORS * error


def searches_outside_where(count: int) -> Finding:
    message = (
        f"No row that meets --where belongs to {wording.searches(count)} of --searches, which "
        "would count as finding nobody. If the condition chooses among the searches, list only "
        "those."
    )
    return Finding("unclear_searches", message, changes_answer=True)


def remarks(trial: SearchTrial) -> Iterator[Finding]:
    if trial.unlogged:
        message = (
            f"With no row, and so counted as finding nobody: {wording.searches(trial.unlogged)}."
        )
        yield Finding("searches_without_rows", message, changes_answer=False)
    if trial.instances:
        message = (
            "Each finger or eye is searched only among those of its kind, so a gallery's size "
            "counts one kind: that of which most are enrolled. The others grow in proportion."
        )
        yield Finding("gallery_by_instance", message, changes_answer=False)
    if trial.kind in ("top-k", "floor") and not trial.gallery.is_listed:
        message = (
            "The gallery is taken to be the subjects whom the lists name. If it has others, its "
            "size, the projection and the lambs need --enrolled."
        )
        yield Finding("gallery_from_lists", message, changes_answer=False)
