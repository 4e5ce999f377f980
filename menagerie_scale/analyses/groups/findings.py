"""What is odd about the table of --groups."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

from menagerie_scale.analyses.groups.result import Grouping
from menagerie_scale.stats.finding import Finding


def odd_groups(groupings: Mapping[str, Grouping]) -> Iterator[Finding]:
    for column, grouping in groupings.items():
        subjects = sum(group.subjects for group in grouping.rates.values())
        spellings = defaultdict(list)
        for name, group in grouping.rates.items():
            spellings[" ".join(name.casefold().split())].append(f'"{name}"')
            if group.missing:
                message = (
                    f"The table of groups gives no {column} for {group.subjects:,} of the "
                    f'{subjects:,} subjects. They form the group "{name}", which takes no part in '
                    "the fairness summaries."
                )
                yield Finding("missing_groups", message, changes_answer=False)
        if alike := [" and ".join(names) for names in spellings.values() if len(names) > 1]:
            message = (
                f"In the column {column}, some groups differ only in letter case or blanks, such "
                f"as {alike[0]}. They are kept apart: if they are one group, spell them alike."
            )
            yield Finding("similar_groups", message, changes_answer=True)
