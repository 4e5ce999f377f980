"""A comparison's report.html: one file, which opens offline and makes no request."""

from functools import partial

from menagerie_scale.report.plots.canvas import if_drawable
from menagerie_scale.report.view import Block, Overview, Picture, Section, picture
from menagerie_scale.report.wording.numbers import rate
from menagerie_scale.text import listing
from menagerie_scale.tools.compare import tables
from menagerie_scale.tools.compare.conclusion import (
    FUSION_LIMITS,
    conclusion,
    headline,
    pair_conclusion,
    two_places,
)
from menagerie_scale.tools.compare.plots import ComparisonPlots
from menagerie_scale.tools.compare.result import ComparisonFigures, Pair
from menagerie_scale.version import __version__


def sections(comparison: ComparisonFigures) -> list[Section]:
    error_rates = Section(
        "Error rates",
        "Systems are compared where they admit the same share of impostors. One can be better at "
        "a lenient threshold and worse at a strict one, so read off the range that you will use.",
        [det(comparison), tables.fnmr_table(comparison), tables.ranges_table(comparison)],
    )
    return [error_rates, *_pairs(comparison), _method(comparison)]


def overview(comparison: ComparisonFigures) -> Overview:
    tiles = [(f"{comparison.subjects_in_all:,}", "subjects in common")]
    shown = [tables.systems_table(comparison)]
    names = [system.name for system in comparison.systems]
    if len(comparison.pairs) > 1:
        tiles.append((str(len(comparison.systems)), "systems"))
    else:
        shown.append(tables.rates_table(comparison.pairs[0], tables.short_names(comparison)))
        corners, rejects = comparison.pairs[0].corners, comparison.pairs[0].false_rejects
        if corners.adjusted_kappa is not None:
            kappa = two_places(corners.adjusted_kappa)
            tiles.append((kappa, "agreement on animals: 0 is chance, 1 is full"))
        tiles.append((f"{rejects.both:,}", "subjects whom both reject more than average"))
    return Overview(
        title="Comparison of biometric systems",
        subtitle=listing(names) if len(listing(names)) <= 120 else f"{len(names)} systems",
        headline=headline(comparison),
        conclusion=conclusion(comparison),
        tiles=tiles,
        tables=[*shown, tables.verdicts_table(comparison)],
        caveats=[caveat.message for caveat in comparison.findings],
    )


def det(comparison: ComparisonFigures) -> Picture | None:
    drawn = if_drawable(ComparisonPlots(comparison).det)
    return picture(drawn, "The trade-off (DET curves). Lower left is better.")


def _pairs(comparison: ComparisonFigures) -> list[Section]:
    short = tables.short_names(comparison)

    def animals(pair: Pair) -> list[Block]:
        caption = (
            f"Subjects by tenths of their rank under {pair.first} and {pair.second}, from least to "
            "most alike. A purple diagonal means the same order."
        )
        return [
            tables.corner_table(pair, short),
            tables.animals_table(pair, short),
            picture(if_drawable(partial(ComparisonPlots(comparison).ranks, pair)), caption),
            tables.correlations_table(pair),
            tables.lasting_table(pair),
        ]

    if len(comparison.pairs) > 1:
        return [
            Section(
                f"{short[pair.first]} and {short[pair.second]}",
                f"{pair.first} and {pair.second} have {pair.shared_subjects:,} subjects in common.",
                [
                    *pair_conclusion(pair),
                    tables.rates_table(pair, short),
                    *animals(pair),
                    tables.errors_table(pair, short),
                ],
                folded=len(comparison.systems) > 3,
            )
            for pair in comparison.pairs
        ]
    if not comparison.subjects_in_all:
        return []
    return [
        Section(
            "Shared animals",
            "Someone who is the same animal under both systems points to the person or their "
            "samples, or to systems that work alike. A change may be the matcher, or chance.",
            animals(comparison.pairs[0]),
        ),
        Section(
            "Shared errors",
            "Whether the two systems fail the same people, against what chance would give.",
            [tables.errors_table(comparison.pairs[0], short)],
        ),
    ]


def _method(comparison: ComparisonFigures) -> Section:
    return Section(
        "Method",
        f"Compared by menagerie-scale {__version__}. Every figure is also in comparison.json.",
        [
            "Each DET curve is made of the exact counts that its audit saved at 20 FMRs a decade, "
            "with failed genuine comparisons as rejections. Its band allows for errors that "
            "cluster in subjects, and for a threshold that was set on the same scores. A system "
            "is called better only where the bands, narrowed for the subjects whom both audits "
            "share, lie apart at three FMRs in a row.",
            "The zoo plot places each subject by how well they match themselves and others. Worms, "
            "doves, chameleons and phantoms are those in an outer quarter on both counts. Goats "
            "match themselves poorly, lambs are easy to imitate, and wolves imitate well.",
            'Subjects are joined by id. "Chance" shuffles them only among those with about as many '
            "scores, since few scores make a subject extreme under any system. Tests are at the "
            f"{rate(comparison.alpha, 1)} level, corrected for the seven animals of each pair.",
            FUSION_LIMITS,
            'The questions are from N. Yager and T. Dunstone, "The Biometric Menagerie", IEEE '
            "Transactions on Pattern Analysis and Machine Intelligence 32(2), 2010, section 5.2.",
        ],
    )
