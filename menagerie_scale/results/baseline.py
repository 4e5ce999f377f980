"""An earlier audit, opened as the baseline of a new one."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from menagerie_scale.analyses.base import EarlierAudit
from menagerie_scale.errors import InputError
from menagerie_scale.option_values import unchanged
from menagerie_scale.options import MeaningOptions
from menagerie_scale.results.finished import FinishedAudit
from menagerie_scale.results.keys import namer
from menagerie_scale.results.pseudonyms import renamed_ids


def with_baseline(options: Mapping[str, Any], key: bytes | None = None) -> dict[str, Any]:
    """Open any baseline, and take its threshold and polarity where the options give none."""
    if options.get("baseline") is None:
        return dict(options)
    audit = FinishedAudit.of(options["baseline"])
    figures = audit.figures
    threshold = options.get("threshold")
    polarity = MeaningOptions.pick(options).polarity
    if polarity == "auto":
        polarity = figures.polarity
    if threshold is None:
        threshold = figures.system_threshold.threshold
        if polarity != figures.polarity:
            raise InputError(
                f"--polarity {polarity}: the baseline's scores are a {figures.polarity}, so its "
                "threshold cannot apply. Give --threshold too, in the units of these scores."
            )
    respelled: Callable[[Any], Any] = unchanged
    if key and audit.provenance.pseudonymized:
        respelled = partial(renamed_ids, pseudonym=namer(key, "subject"))
    earlier = EarlierAudit(
        str(audit), figures, audit.column_names, audit.column, audit.id_bytes(), respelled
    )
    return {**options, "baseline": earlier, "threshold": threshold, "polarity": polarity}
