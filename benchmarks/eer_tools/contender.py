"""`python contender.py TOOL FOLDER` prints an EER. It runs in that tool's own environment.

Each tool gets the two classes ready in NumPy arrays, and is asked for the EER and the FNMR at
20 FMRs a decade by its quickest public calls.
"""

import sys

import numpy as np

TARGETS = 10 ** (-np.arange(140) / 20)


def pyeer(genuine, impostor):
    from pyeer.eer_stats import calculate_roc, get_eer_values

    _, fmr, fnmr = calculate_roc(genuine, impostor)
    return get_eer_values(fmr, fnmr)[-1], fnmr


def score_analysis(genuine, impostor):
    from score_analysis import Scores

    scores = Scores(pos=genuine, neg=impostor)
    return scores.eer()[1], scores.fnr(scores.threshold_at_fpr(TARGETS))


def bob_measure(genuine, impostor):
    import bob.measure

    genuine.sort()
    impostor.sort()
    eer = bob.measure.eer(impostor, genuine, is_sorted=True)
    return eer, bob.measure.roc_for_far(impostor, genuine, TARGETS, is_sorted=True)


if __name__ == "__main__":
    tool, folder = sys.argv[1:]
    classes = (np.load(f"{folder}/{name}.npy") for name in ("genuine", "impostor"))
    print(globals()[tool](*classes)[0])
