"""What to call each system."""

from collections import Counter
from collections.abc import Sequence

from menagerie_scale.errors import InputError
from menagerie_scale.results.finished import FinishedAudit
from menagerie_scale.runtime.location import Location


def name_audits(
    audits: Sequence[FinishedAudit], names: Sequence[str] | None
) -> dict[str, FinishedAudit]:
    if names is None:
        return dict(zip(_default_names(audits), audits, strict=True))
    given = [str(name).strip() for name in ([names] if isinstance(names, str) else names)]
    if not len(set(given) - {""}) == len(given) == len(audits):
        raise InputError(
            f"--name {', '.join(map(repr, given))}: give a different name for each of the "
            f"{len(audits)} audits, in their order, or none."
        )
    return dict(zip(given, audits, strict=True))


def _default_names(audits: Sequence[FinishedAudit]) -> list[str]:
    """As little of the folders' paths as tells them apart, since a report may be handed on."""
    paths = [
        tuple(audit.home.path.strip("/").split("/"))
        if isinstance(audit.home, Location)
        else (f"system {number}",)
        for number, audit in enumerate(audits, 1)
    ]
    distinct = set(paths)

    def shortest(path: tuple[str, ...]) -> str:
        others = distinct - {path}
        depths = (n for n in range(1, len(path)) if all(path[-n:] != o[-n:] for o in others))
        return "/".join(path[-next(depths, len(path)) :])

    names = list(map(shortest, paths))
    uses = Counter(names)
    return [f"{name} ({at})" if uses[name] > 1 else name for at, name in enumerate(names, 1)]
