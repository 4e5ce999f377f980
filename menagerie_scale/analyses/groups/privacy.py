"""Groups under pseudonyms: none is small enough to single anyone out, and no name holds an id."""

from collections.abc import Callable, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from menagerie_scale.analyses.groups.values import Membership
from menagerie_scale.analyses.privacy import POOL, SMALLEST_GROUP, people_by_group
from menagerie_scale.findings import Finding
from menagerie_scale.io.cells.categories import unused_name
from menagerie_scale.text import listing, plural


def is_named_after_members(cells: pa.Array, ids: pa.Array) -> bool:
    """Whether most values are the id of a row that has them, which tells short ids from ages."""
    values = pc.unique(cells.filter(pc.greater(pc.utf8_length(cells), 0)))
    heads = pc.unique(cells.filter(pc.and_(pc.equal(cells, ids), pc.is_in(cells, values))))
    # Single digits name no one, and among a few codes one or two agree by chance.
    if (pc.max(pc.utf8_length(heads)).as_py() or 0) < 2:
        return False
    return len(heads) == len(values) or len(heads) > max(2, len(values) / 2)


def with_hidden_names(real: Membership, pseudonym: Callable[[str], str]) -> Membership:
    """The groups take the order of their pseudonyms, since that of real ids says who they are."""
    known = len(real.names) - real.has_missing
    names = [pseudonym(name) for name in real.names[:known]]
    order = [*sorted(range(known), key=names.__getitem__), *range(known, len(real.names))]
    return real._replace(
        names=(*sorted(names), *real.names[known:]),
        codes=np.argsort(order).astype(np.uint8)[real.codes],
        quantiles=False,
    )


def with_small_groups_pooled(real: Membership) -> Membership:
    """Pool them with the subjects who have no group, and so leave them out of the summaries.

    The next smallest join until the pool itself is large enough. If it were only hidden, the
    totals less the other groups would give it away.
    """
    sizes = people_by_group(real.codes, real.people)
    is_pooled = sizes < SMALLEST_GROUP
    if not is_pooled.any():
        return real
    is_pooled[-1] |= real.has_missing
    for group in np.argsort(sizes, kind="stable"):
        if people_by_group(is_pooled[real.codes], real.people)[-1] >= SMALLEST_GROUP:
            break
        is_pooled[group] = True
    names = [name for name, pooled in zip(real.names, is_pooled, strict=True) if not pooled]
    pool = unused_name(POOL, names)
    codes = np.where(is_pooled, len(names), np.cumsum(~is_pooled) - 1).astype(np.uint8)
    return real._replace(
        names=(*names, pool), codes=codes[real.codes], has_missing=True, is_pooled=True
    )


def safe_together(columns: Sequence[Membership]) -> list[Membership]:
    """Return the first column, and each further one that leaves every combination large enough."""
    safe = [columns[0]]
    combined = columns[0].codes.astype(np.int64)
    for column in columns[1:]:
        pairs = combined * len(column.names) + column.codes
        _, finer = np.unique(pairs, return_inverse=True)
        if people_by_group(finer, column.people).min() >= SMALLEST_GROUP:
            safe.append(column)
            combined = finer
    return safe


def concealed(
    real: Sequence[Membership], pseudonym: Callable[[str], str]
) -> tuple[list[Membership], list[Membership], list[Finding]]:
    """Return the columns to report, those fit for the subject table, and what the user is told."""
    columns, findings = [], []
    for column in real:
        if column.title_holds_id:
            column = column._replace(column=pseudonym(column.column))
        if column.names_hold_ids:
            column = with_hidden_names(column, pseudonym)
            message = f"The groups by {column.column} have pseudonyms, as their names hold ids."
            findings.append(Finding("renamed_groups", message, changes_answer=False))
        pooled = with_small_groups_pooled(column)
        columns.append(pooled)
        if pooled.is_pooled:
            subjects = plural(int(np.bincount(pooled.codes)[-1]), "subject")
            message = (
                f"A group of under {SMALLEST_GROUP} people would single them out, so by "
                f'{column.column}, "{pooled.names[-1]}" holds {subjects}: those of the smallest '
                "groups, and any who have none. It takes no part in the fairness summaries. An "
                "audit without pseudonyms shows every group."
            )
            findings.append(Finding("pooled_groups", message, changes_answer=False))
    safe = safe_together(columns)
    kept = {each.column for each in safe}
    if left_out := [each.column for each in columns if each.column not in kept]:
        message = (
            f"The subject table and the zoo plot leave out the groups by {listing(left_out)}: "
            f"with the other columns, they would single out fewer than {SMALLEST_GROUP} people."
        )
        findings.append(Finding("withheld_groups", message, changes_answer=False))
    return columns, safe, findings
