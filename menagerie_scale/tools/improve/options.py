"""The options of `improve` that no other command has in this form."""

from dataclasses import dataclass

from menagerie_scale.option_values import probability, score_or_target
from menagerie_scale.options import Options, option


@dataclass(frozen=True)
class ImproveOptions(Options):
    threshold: float | str | None = option(
        None,
        "The system's own threshold, or a target such as fmr=1e-3. Remedies are judged by the FNMR "
        "at its FMR. Default: an FMR of 0.1%, or the least that has 30 false matches.",
        parse=score_or_target,
        metavar="T",
        shareable=True,
    )
    alpha: float = option(
        0.05, "Chance that any remedy gets a false verdict.", parse=probability, metavar="A"
    )
