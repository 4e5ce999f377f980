"""The options of this analysis."""

from dataclasses import dataclass
from typing import Any

from menagerie_scale.option_values import unchanged
from menagerie_scale.options import Options, option


@dataclass(frozen=True)
class BaselineOptions(Options):
    baseline: Any = option(
        None,
        "An earlier audit, whose threshold and polarity apply. Reports what has changed.",
        parse=unchanged,
        metavar="DIR",
        accepts="str | os.PathLike | AuditResult",
    )

    def given(self) -> dict[str, Any]:
        return {} if self.baseline is None else {"baseline": self.baseline.name}
