"""The real audit finds what was planted, and nothing where nothing was."""

import pytest

import menagerie_scale as ms
from menagerie_scale.tools.simulate.options import ANIMALS
from tests.simulation.helpers import simulate_in_memory

NAMED = ("goat", "lamb", "wolf")


def verdicts(result):
    return {
        animal: getattr(result.existence if animal in NAMED else result.quartiles, plural).verdict
        for animal, plural in ANIMALS.items()
    }


def with_truth(result, truth):
    return result.subjects.to_pandas().merge(truth.to_pandas(), on="subject_id")


@pytest.mark.slow
def test_the_papers_baseline_seldom_shows_an_animal():
    """Four independent tests at 5% each would leave 81% of the seeds clean."""
    seeds, clean = 200, 0
    for seed in range(seeds):
        scores, _ = simulate_in_memory(preset="paper", seed=seed)
        clean += set(verdicts(ms.audit(scores, quiet=True)).values()) == {"not found"}
    assert clean >= 0.75 * seeds


@pytest.mark.parametrize("seed", range(3))
def test_the_demo_shows_all_seven_animals(seed):
    scores, truth = simulate_in_memory(preset="demo", seed=seed)
    result = ms.audit(scores, quiet=True)
    assert set(verdicts(result).values()) == {"present"}
    subjects = with_truth(result, truth)
    for animal, planted in subjects.groupby("planted"):
        found = planted[animal] if animal in NAMED else planted.animal == animal
        assert found.mean() > 0.6, animal


@pytest.mark.parametrize("animal", NAMED)
@pytest.mark.parametrize(
    "layout",
    [
        {"rows": 60_000, "genuine_share": 0.15},
        {"design": "cross-match", "samples": 5, "polarity": "distance", "score_type": "integer"},
    ],
)
def test_planted_animals_are_named_and_nobody_else_is(animal, layout):
    scores, truth = simulate_in_memory(subjects=150, **{ANIMALS[animal]: 5}, **layout)
    result = ms.audit(scores, quiet=True)
    assert verdicts(result)[animal] == "present"
    subjects = with_truth(result, truth)
    for name in NAMED:
        assert (subjects[name] == (subjects.planted == name)).all()


@pytest.mark.parametrize("animal", [animal for animal in ANIMALS if animal not in NAMED])
def test_a_planted_corner_of_the_zoo_is_found_and_labelled(animal):
    scores, truth = simulate_in_memory(preset="paper", **{ANIMALS[animal]: 40})
    result = ms.audit(scores, quiet=True)
    assert verdicts(result)[animal] == "present"
    planted = with_truth(result, truth).query("planted == @animal")
    assert (planted.animal == animal).mean() > 0.8


def test_all_pairs_on_disk_is_audited_as_symmetric(tmp_path):
    written = ms.simulate(tmp_path, design="all-pairs", subjects=80, samples=6, lambs=4)
    result = ms.audit(written.folder, symmetric=written.symmetric, quiet=True)
    assert (result.counts.rows, result.counts.genuine) == (480 * 479 // 2, 80 * 15)
    assert verdicts(result)["lamb"] == "present"
