"""The options of this analysis."""

from dataclasses import dataclass

from menagerie_scale.options import Options, option


@dataclass(frozen=True)
class RequirementOptions(Options):
    require: tuple[str, ...] = option(
        (),
        "A condition to meet, such as 'eer<0.03', 'worms!=present' or no-worse. Repeatable.",
        metavar="EXPR",
        shareable=True,
    )
