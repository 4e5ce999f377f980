"""What was audited and what came of it, for a reader who has never heard of a wolf."""

from menagerie_scale.report.view import AuditData
from menagerie_scale.report.wording.animals import corner_tests, distinct_roles, role_tests
from menagerie_scale.report.wording.numbers import rate, share, threshold
from menagerie_scale.stats.figures import Figures
from menagerie_scale.text import listing, plural

SLIGHT_EFFECT = 0.01


def scope(figures: Figures, *, is_short: bool = False) -> str:
    counts = figures.counts
    direction = "Higher" if figures.polarity == "similarity" else "Lower"
    set_aside = [
        plural(count, noun)
        for count, noun in (
            (counts.missing_genuine, "failed genuine comparison"),
            (counts.missing_impostor, "failed impostor comparison"),
            (counts.self_comparisons, "self-comparison"),
            (counts.attacks, "attack"),
        )
        if count
    ]
    scored = (
        f"{counts.genuine:,} genuine (same subject) and {counts.impostor:,} impostor (different "
        "subjects) comparisons were scored."
    )
    if is_short:
        scored = f"{counts.genuine:,} genuine and {counts.impostor:,} impostor scores."
    text = f"{scored} {direction} scores mean more alike."
    return f"{text} Set aside: {listing(set_aside)}." if set_aside else text


def headline(figures: AuditData) -> str:
    roles = [test for _, test in role_tests(figures)]
    effects = [test.rank_icc or 0 for test in roles if test.verdict == "present"]
    if effects and max(effects) >= SLIGHT_EFFECT:
        rates = figures.system_threshold
        if not (rates.false_matches or rates.fnmr_with_failures):
            return "The system made no error here, but some subjects score worse than others."
        return "The system does not work equally well for everyone."
    for view in figures.views():
        if view.headline():
            return view.headline()
    if _named_without_a_verdict(figures):
        return "Most subjects fare much alike, but a few stand out."
    if effects:
        return "Scores differ from subject to subject, but only slightly."
    if any(test.verdict in ("present", "absent") for _, test in corner_tests(figures)):
        return "How subjects match themselves is tied to how they match others."
    if all(test.verdict == "untestable" for test in roles):
        return "These scores cannot show whether the system works equally well for everyone."
    if any(test.verdict == "untestable" for test in roles):
        return "No difference between subjects was found, but not every test could be run."
    return "No difference between subjects was found."


def conclusion(figures: AuditData) -> list[str]:
    """Short paragraphs to follow the headline."""
    of_animals = [sentence for view in figures.views("animals") for sentence in view.conclusion()]
    paragraphs = [
        [error_rates(figures)],
        [*_roles(figures), *of_animals],
        _corners(figures),
        *(view.conclusion() for view in figures.views() if view.place != "animals"),
    ]
    return [" ".join(sentences) for sentences in paragraphs if sentences]


def error_rates(figures: Figures) -> str:
    rates = figures.system_threshold
    value = threshold(rates.threshold, figures)
    where = f"At the threshold that best balances its errors ({value})"
    if rates.target_fmr:
        where = f"At the threshold for an FMR of {share(rates.target_fmr)} ({value})"
    elif rates.source == "given":
        where = f"At the given threshold ({value})"
    text = (
        f"{where}, the system wrongly rejects {rate(rates.fnmr)} of genuine comparisons and "
        f"wrongly accepts {rate(rates.fmr)} of impostor comparisons."
    )
    if figures.counts.missing_genuine:
        text += f" Counting failed comparisons, it rejects {rate(rates.fnmr_with_failures)}."
    few = thin_evidence(figures)
    return f"{text} The evidence is thin: it rests on {few}." if few else text


def thin_evidence(figures: Figures) -> str:
    """Count each kind of error that is too rare, at the system threshold, for a firm rate."""
    rates = figures.system_threshold
    few = []
    if rates.fnmr_thin:
        few.append(plural(rates.false_non_matches, "false reject"))
    if rates.fmr_thin:
        few.append(plural(rates.false_matches, "false accept"))
    return listing(few)


def _roles(figures: Figures) -> list[str]:
    tests = role_tests(figures)
    present = [f"{a.trait} ({a.name})" for a, test in tests if test.verdict == "present"]
    untested = [animal.name for animal, test in tests if test.verdict == "untestable"]
    sentences = []
    if present:
        sentences.append(
            "Scores depend on the subject or their samples: some subjects are "
            f"{listing(present, 'or')}."
        )
    elif len(untested) < len(tests):
        sentences.append("As a whole, subjects' scores differ no more than chance would make them.")
    if named := _named_without_a_verdict(figures):
        sentences.append(f"Tested one by one, some subjects stand out: {listing(named)}.")
    if untested:
        sentences.append(f"The data allow no test for {listing(untested, 'or')}.")
    return sentences


def _named_without_a_verdict(figures: Figures) -> list[str]:
    """A few extreme subjects can pass their own test and hardly move the population's."""
    return [
        f"{test.named:,} as {animal.trait} ({animal.name})"
        for animal, test in role_tests(figures)
        if test.named and test.verdict != "present" and animal in distinct_roles(figures)
    ]


def _corners(figures: Figures) -> list[str]:
    parts = []
    for verdict, amount in (("present", "more"), ("absent", "fewer")):
        found = [
            f"{animal.name} (who {animal.meaning})"
            for animal, test in corner_tests(figures)
            if test.verdict == verdict
        ]
        if found:
            parts.append(f"{amount} {listing(found)}")
    return [f"Compared with chance, there are {', and '.join(parts)}."] if parts else []
