"""The report below the zoo plot. A new section is one more entry in `sections`."""

from menagerie_scale.analyses.groups import view as groups
from menagerie_scale.analyses.identification.view import identification_text
from menagerie_scale.analyses.requirements import view as requirements
from menagerie_scale.analyses.sample_effects import view as samples
from menagerie_scale.analyses.suspects import view as suspects
from menagerie_scale.options import flag_name
from menagerie_scale.report.named import named_table
from menagerie_scale.report.page import Section, picture
from menagerie_scale.report.plots.methods import Plots, if_drawable
from menagerie_scale.report.wording import animals, rates, watch_list as watch
from menagerie_scale.report.wording.numbers import rate
from menagerie_scale.report.wording.table import Table, figure, identifier
from menagerie_scale.results.audit import AuditResult
from menagerie_scale.stats.figures import Figures
from menagerie_scale.text import clipped, plural

_MOST_SOURCES = 200


def sections(result: AuditResult, plots: Plots) -> list[Section]:
    return [
        Section(
            "Requirements",
            "The conditions that were set for this system. A rate must meet its limit with the "
            "whole of its 95% interval, and too little data is a failure.",
            [requirements.requirements_table(result)],
        ),
        Section(
            "Error rates",
            "A stricter threshold admits fewer impostors and turns away more genuine users. "
            "The intervals allow for errors that cluster in a few subjects.",
            [
                picture(if_drawable(plots.det), "The trade-off (DET curve). Lower left is better."),
                rates.rates_table(result),
            ],
        ),
        *(_grouping(result, plots, column) for column in result.groups),
        _concentration(result, plots),
        Section(
            "Named animals",
            "A goat, lamb or wolf is named only where a test shows that this subject, with these "
            "samples, scores worse than most. A corner is merely where a subject falls in the "
            "zoo plot.",
            [named_table(result)],
        ),
        Section("Watch list", watch.UNTESTED, watch.watch_tables(result)),
        _samples(result),
        Section(
            "Suspect identities",
            f"Some errors lie in the records, and not in the matcher. {suspects.UNTESTED}",
            [suspects.pairs_table(result), suspects.comparisons_table(result)],
        ),
        _identification(result, plots),
        Section(
            "Score distributions",
            "Errors arise where the two kinds of score overlap. The logarithmic scale shows the "
            "rare scores that cause them.",
            [
                picture(plots.distributions(), _histogram_caption(result)),
                rates.shape_table(result),
                rates.measures_table(result),
                rates.binomial_table(result),
            ],
        ),
        _tests(result),
        Section("Method", "How to read the figures above, and where they come from.", _METHOD),
        _provenance(result),
    ]


def _grouping(figures: Figures, plots: Plots, column: str) -> Section:
    grouping, name = figures.groups[column], clipped(column)
    across = sum(map(sum, grouping.matrix.comparisons)) > sum(
        group.impostor for group in grouping.rates.values()
    )
    return Section(
        f"Groups: {name}",
        "Does everyone fare alike at the system's one threshold?",
        [
            groups.disparity_text(figures, column),
            groups.imbalance_text(figures, column),
            picture(plots.group_rates(column), f"Error rates by {name}. Further left is better."),
            groups.rates_table(figures, column),
            groups.imbalance_table(figures, column),
            picture(
                plots.fmr_matrix(column),
                f"False accepts within and between the groups of {name}. Darker is worse."
                + ("" if across else " No impostor comparison crosses two groups."),
            ),
            groups.fairness_table(grouping),
        ],
    )


def _samples(figures: Figures) -> Section:
    worst = [table for table in samples.worst_tables(figures) if table.rows]
    return Section(
        "Subject or sample",
        "One bad capture can make anyone look like an animal. But two scores that share no sample "
        "and no partner can be alike only through the subject, and this test looks for that.",
        [samples.verdict_table(figures), samples.HOW_TO_READ if worst else None, *worst],
    )


def _concentration(figures: Figures, plots: Plots) -> Section:
    return Section(
        "Where errors fall",
        "The steeper the start of a curve, the more is gained by attending to a few subjects. "
        "Rare errors bunch up by chance too, so read this beside the verdicts.",
        [
            picture(if_drawable(plots.concentration), "Errors at the system threshold."),
            rates.concentration_table(figures),
        ],
    )


def _identification(figures: Figures, plots: Plots) -> Section:
    return Section(
        "Identification",
        "Each probe is searched against the subjects that it was compared with.",
        [
            identification_text(figures.identification) if figures.identification else None,
            picture(if_drawable(plots.cmc), "Cumulative match characteristic (CMC)."),
            picture(if_drawable(plots.open_set), "Open-set search. Lower left is better."),
        ],
    )


def _histogram_caption(figures: Figures) -> str:
    histogram = figures.distributions.histogram
    beyond = sum(counts[0] + counts[-1] for counts in (histogram.genuine, histogram.impostor))
    caption = "Genuine and impostor scores, in equal bins."
    return caption + (f" Beyond the ends of the axis: {plural(beyond, 'score')}." if beyond else "")


def _tests(figures: Figures) -> Section:
    return Section(
        "The tests",
        "Each verdict stands beside the test as Yager and Dunstone published it. The two can "
        "differ: the verdict also allows for unequal numbers of scores, pairs stored twice and "
        f"sparse trial lists. Both are at the {rate(figures.alpha, 1)} level.",
        [animals.role_table(figures), animals.corner_table(figures), *animals.reasons(figures)],
    )


def _provenance(result: AuditResult) -> Section:
    provenance = result.provenance
    unlisted = len(provenance.sources) - _MOST_SOURCES
    return Section(
        "Provenance",
        f"Audited by menagerie-scale {provenance.version}. Every figure is also in audit.json.",
        [
            provenance.read_as,
            Table(
                "Sources",
                ["Name", "Bytes", "Comparisons"],
                [
                    [
                        identifier(source.name),
                        figure(source.size) if source.size is not None else "",
                        figure(source.rows),
                    ]
                    for source in provenance.sources[:_MOST_SOURCES]
                ],
                [f"audit.json lists {unlisted:,} more."] if unlisted > 0 else [],
            ),
            Table(
                "Options",
                ["Option", "Value"],
                [
                    [identifier(flag_name(name)), identifier(_typed(value))]
                    for name, value in provenance.options.items()
                    if value is not None and value is not False and _typed(value)
                ],
            ),
        ],
    )


def _typed(value: object) -> str:
    if isinstance(value, list | tuple):
        return ", ".join(map(str, value))
    return "yes" if value is True else str(value)


_METHOD = (
    "A comparison sets a probe against a reference. It is genuine when both come from one "
    "subject, and an impostor comparison otherwise. It is accepted when its score is at least as "
    "alike as the threshold. Failed comparisons are counted and set aside. Every rank, threshold "
    "and count is exact; only drawn curves are thinned.",
    "Goats, lambs and wolves are tested by ranking all scores of a kind and asking whether "
    "subjects' mean ranks differ by more than chance allows (Kruskal-Wallis): genuine scores for "
    "goats, impostor scores by reference for lambs and by probe for wolves. With many scores even "
    "a trifle passes such a test, so the effect size (the intraclass correlation of ranks) says "
    "how much it matters.",
    "Worms, doves, chameleons and phantoms are the subjects in the top or bottom quarter on both "
    "axes of the zoo plot. Were the axes unrelated, each corner would hold about one subject in "
    "sixteen. The verdict compares subjects who have similar numbers of scores, and is corrected "
    "for asking four questions at once.",
    '"Not found" is no proof that there is nothing to find: with few scores a test has little '
    "power. Nor does any verdict give a cause, which may lie in the person, the capture or the "
    "labels.",
    'The animals and the published tests are from N. Yager and T. Dunstone, "The Biometric '
    'Menagerie", IEEE Transactions on Pattern Analysis and Machine Intelligence 32(2), 2010.',
)
