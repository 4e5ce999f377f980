"""Makes the folder that stands for this format: `python -m tests.presentation.format_fixture`.

Once a release has written a format, its folder is never made again: it shows that later releases
still read it.
"""

from contextlib import chdir
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import menagerie_scale as ms
from menagerie_scale.results.saving import FORMAT_VERSION

FORMATS = Path(__file__).parent / "formats"


def main():
    with TemporaryDirectory() as temporary, chdir(temporary):
        ms.simulate(
            "scores",
            subjects=10,
            samples=2,
            design="cross-match",
            sample_ids=True,
            distribution="beta",
            goats=1,
            subject_effect=0.5,
        )
        rows = [f"{subject},{'north' if subject % 2 else 'south'}\n" for subject in range(9)]
        Path("groups.csv").write_text("".join(["subject,site\n", *rows]))
        result = ms.audit(
            "scores",
            groups="groups.csv",
            by=["site"],
            identification=True,
            sample_effects=True,
            require=["eer<0.01", "goats!=present"],
        )
    sources = tuple(replace(s, name=Path(s.name).name) for s in result.provenance.sources)
    provenance = replace(result.provenance, sources=sources)
    folder = FORMATS / f"version-{FORMAT_VERSION}"
    ms.AuditResult(result.figures, result.subjects, provenance).save(folder, report=False)


if __name__ == "__main__":
    main()
