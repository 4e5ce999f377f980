"""`identify`, from the sources to the result."""

import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from importlib import import_module
from itertools import chain
from typing import Any

from menagerie_scale.analyses.by_options import ByOptions
from menagerie_scale.analyses.identification.figures import Questions, identified
from menagerie_scale.analyses.identification.searching import Searcher
from menagerie_scale.analyses.identification.shape import judge_shape
from menagerie_scale.analyses.identification.trial import Gallery
from menagerie_scale.analyses.identification.view import without_id_order
from menagerie_scale.analyses.requirements.parsing import RateLimit, parse
from menagerie_scale.checks.stages import check_sample
from menagerie_scale.engine.job import Job, open_job
from menagerie_scale.errors import InputError
from menagerie_scale.findings import settled
from menagerie_scale.io.columns import CandidateOptions
from menagerie_scale.io.inputs.listing import withholding
from menagerie_scale.io.model import Source
from menagerie_scale.io.opening import refuse_unused_subject
from menagerie_scale.io.output.provenance import Provenance
from menagerie_scale.options import MeaningOptions, ReadOptions, RunOptions, takes_options
from menagerie_scale.results.keys import Namer, namer, read_key
from menagerie_scale.results.pseudonyms import renamed_result
from menagerie_scale.sources.listed_ids import require_listed_ids
from menagerie_scale.sources.opening import open_scores
from menagerie_scale.tools.identify.breakdown import Breakdown
from menagerie_scale.tools.identify.doubts import (
    pile_at_the_best,
    remarks,
    require_side_lists,
    searches_outside_where,
)
from menagerie_scale.tools.identify.lists import SideList
from menagerie_scale.tools.identify.options import IdentifyOptions
from menagerie_scale.tools.identify.requirements import judge, rank_of
from menagerie_scale.tools.identify.result import IdentificationResult


@takes_options(ReadOptions, MeaningOptions, IdentifyOptions, ByOptions, RunOptions)
def identify(
    *sources: object, pseudonymize: str | os.PathLike[str] | None = None, **options: Any
) -> IdentificationResult:
    """Measure 1:N search: the CMC, FNIR and FPIR, larger galleries, and who causes the errors.

    Parameters
    ----------
    *sources
        As for `audit`: whole scores, embeddings, or each search's candidates.
    pseudonymize : path, optional
        A file with a secret. Ids are replaced by hashes under it, and paths are dropped.

    Returns
    -------
    IdentificationResult
        Nothing is written until `save`. `IdentificationResult.load` reads that back.

    Examples
    --------
    >>> import numpy as np
    >>> import menagerie_scale as ms
    >>> scores = np.random.default_rng(0).normal(size=(300, 200)) + 9 * np.eye(300, 200)
    >>> result = ms.identify(ms.matrix(scores, np.arange(300), np.arange(200)), project=1e4)
    >>> result.gallery_size, result.mated_searches, result.unmated_searches, result.cmc
    (200, 200, 100, (1.0,))
    >>> result.operating_points[0].fpir, result.projections[0].gallery_size
    (0.1, 10000)
    """
    if pseudonymize is None:
        return _identify(sources, options, None)
    key = read_key(pseudonymize)
    with withholding(key):
        real = _identify(sources, options, namer(key, "group"))
    hidden: IdentificationResult = renamed_result(real, key)
    return without_id_order(hidden)


def _identify(
    sources: tuple[object, ...], options: dict[str, Any], pseudonym: Namer | None
) -> IdentificationResult:
    reading, meaning = ReadOptions.pick(options), MeaningOptions.pick(options)
    settings = IdentifyOptions.pick(options)
    required = [parse(expression, of_searches=True) for expression in settings.require]
    asked = _questions(settings, [each for each in required if isinstance(each, RateLimit)])
    grouping = ByOptions.pick(options)
    breakdown = Breakdown(grouping, reading)

    with open_job(RunOptions.pick(options)) as job:
        with_columns = CandidateOptions(**vars(reading), further=breakdown.conditions)
        enrolled = SideList.of(settings.enrolled, "--enrolled", reading, job)
        listed = SideList.of(settings.searches, "--searches", reading, job)
        side_files = [file for each in (enrolled, listed) if each for file in each.files]
        source = open_scores(job, sources, with_columns, meaning, side_files)
        if grouping.groups is None:
            refuse_unused_subject(source, reading)
        breakdown.check(job, source)
        findings = [*source.findings, *check_sample(job, source, reading.accept)]
        require_listed_ids(job, source, reading.accept)
        searcher, gallery = _search(job, source, settings.threshold, enrolled, reading)
        shape, doubts = judge_shape(searcher, gallery)
        findings += settled([*doubts, *pile_at_the_best(searcher)], reading.accept, source.name)
        doubts = require_side_lists(searcher, gallery, shape, has_searches=listed is not None)
        unlogged = listed.unlogged(searcher) if listed else None
        if unlogged and len(unlogged.keys) and reading.where:
            doubts.append(searches_outside_where(len(unlogged.keys)))
        findings += settled(doubts, reading.accept, source.name)
        found = identified(searcher, gallery, shape, unlogged, asked)
        groups = breakdown.rates(job, source, found, unlogged, pseudonym)

    if not found.figures.mated_searches and settings.enrolled is None:
        raise InputError(
            f"{source.name}: no search is of a subject in the gallery. If the ids name samples, "
            "give --subject-pattern or --samples. If no one who searches is enrolled, say so by "
            f"giving --enrolled. It was read as: {source.description}"
        )
    given = [reading, meaning, settings, replace(grouping, by=tuple(groups))]
    return IdentificationResult(
        **vars(found.figures),
        polarity="similarity" if found.trial.sign > 0 else "distance",
        groups=groups,
        requirements=tuple(judge(each, found.figures) for each in required),
        findings=(*findings, *remarks(found.trial)),
        provenance=Provenance.of(source, searcher.found.rows_by_origin, given),
    )


def _search(
    job: Job,
    source: Source,
    threshold: float | None,
    enrolled: SideList | None,
    reading: ReadOptions,
) -> tuple[Searcher, Gallery]:
    """A spare thread reads --enrolled meanwhile, and loads what the figures will need."""
    search = partial(Searcher, job, source, reading, threshold)
    with ThreadPoolExecutor(1) as pool:
        pool.submit(import_module, "scipy.special")
        if enrolled is None:
            searcher = search(lists_gallery=True)
            return searcher, Gallery.of(searcher.found.references)
        galleries = enrolled.galleries(source)
        likeliest = pool.submit(next, galleries)
        searcher = search(lists_gallery=False)
        return searcher, enrolled.fitting(chain([likeliest.result()], galleries), searcher)


def _questions(settings: IdentifyOptions, limits: list[RateLimit]) -> Questions:
    for limit in limits:
        if settings.threshold is None and not (limit.at_fmr or rank_of(limit)):
            raise InputError(
                f"--require {limit.expression!r}: that rate needs a threshold. Give --threshold, "
                "or a condition at an FPIR, such as 'fnir@1e-3<2%'."
            )
    return Questions(
        settings.top,
        settings.alpha,
        settings.withhold_mates,
        sizes=settings.project,
        targets=[limit.at_fmr for limit in limits if limit.at_fmr],
        ranks=list(filter(None, map(rank_of, limits))),
    )
