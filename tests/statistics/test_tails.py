"""log10 p against mpmath, from the centre to p = 1e-1000000 and beyond."""

import math

import mpmath as mp
import pytest
from scipy import stats

from menagerie_scale.stats import tails


@pytest.fixture(autouse=True)
def precision():
    with mp.workdps(40):
        yield


def assert_log10(found, p):
    assert found == pytest.approx(float(mp.log10(p)), rel=1e-8, abs=1e-14)


def falling_sum(term, start, stop):
    """Of terms that soon fall, until the rest no longer count."""
    total = mp.mpf(0)
    for index in range(start, stop + 1):
        total += (value := term(index))
        if value < total * 1e-20:
            break
    return total


@pytest.mark.parametrize("df", [0.3, 1, 2, 7.5, 1189, 19_999, 1e7])
@pytest.mark.parametrize("deviations", [0, 3, 30, 36, 40, 300, 1e4, 1e7, 1e9])
def test_chi_square(df, deviations):
    x = df + deviations * math.sqrt(2 * df)
    a, start = mp.mpf(df) / 2, mp.mpf(x) / 2
    # The density's integral, scaled by its value at x: mpmath's own series stall for a large df.
    scale = 1 / (max(0, 1 - a / start) + 1 / mp.sqrt(start))
    points = [0, *(scale * 2**power for power in range(-2, 9))]
    area = mp.quad(lambda u: mp.exp((a - 1) * mp.log1p(u / start) - u), points)
    assert_log10(
        tails.chi_square_above(x, df), area * start ** (a - 1) / mp.exp(start) / mp.gamma(a)
    )


def test_chi_square_reaches_a_million_zeros_and_stays_exact_near_one():
    assert tails.chi_square_above(4.7e6, 1189) < -1e6
    assert_log10(tails.chi_square_above(4.7e6, 1189), mp.gammainc(594.5, 2.35e6, regularized=True))
    near_one = float(mp.log10(mp.gammainc(50, 10, regularized=True)))
    assert tails.chi_square_above(20, 100) == pytest.approx(near_one, rel=1e-9, abs=0)
    assert tails.chi_square_above(-1, 5) == 0


@pytest.mark.parametrize("z", [0, 1.96, 38, 2200, 1e5])
def test_normal(z):
    assert_log10(tails.normal_above(z), mp.ncdf(-z))


@pytest.mark.parametrize(
    ("count", "n"),
    [(0, 16), (3, 20), (20, 20), (115, 1190), (0, 20_000), (300, 20_000), (5000, 20_000)]
    + [(count, 10**7) for count in (0, 500_000, 615_000, 640_000, 655_000, 2_500_000, 10**7)],
)
def test_binomial(count, n):
    def mass(k):
        return mp.binomial(n, k) * mp.mpf(15) ** (n - k) / mp.mpf(16) ** n

    if count > n / 16:
        assert_log10(tails.binomial_at_least(count, n, 1 / 16), falling_sum(mass, count, n))
    else:
        below = falling_sum(lambda k: mass(count - k), 0, count)
        assert_log10(tails.binomial_at_most(count, n, 1 / 16), below)


@pytest.mark.parametrize(
    ("count", "n"), [(8, 40), (115, 1190), (5000, 20_000), (640_000, 10**7), (2_400_000, 10**7)]
)
def test_hypergeometric_far_out(count, n):
    a = n // 4

    def mass(k):
        return mp.binomial(a, k) * mp.binomial(n - a, a - k) / mp.binomial(n, a)

    assert_log10(tails.hypergeometric_at_least(count, n, a, a), falling_sum(mass, count, a))


@pytest.mark.parametrize(("n", "a", "b"), [(4, 1, 1), (12, 3, 4), (10, 7, 8), (40, 10, 10)])
def test_both_hypergeometric_tails_at_every_count(n, a, b):
    law = stats.hypergeom(n, a, b)
    for count in range(max(0, a + b - n), min(a, b) + 1):
        assert_log10(tails.hypergeometric_at_least(count, n, a, b), law.sf(count - 1))
        assert_log10(tails.hypergeometric_at_most(count, n, a, b), law.cdf(count))


@pytest.mark.parametrize(
    ("r", "n"), [(0.5, 3), (-0.3, 30), (0.82, 516), (0.95, 517), (0.3, 20_000), (-0.7, 10**7)]
)
def test_correlation(r, n):
    a, x = mp.mpf(n - 2) / 2, 1 - mp.mpf(r) ** 2
    series = falling_sum(lambda k: mp.rf(a + 0.5, k) / mp.rf(a + 1, k) * x**k, 0, 10**4)
    assert_log10(tails.correlation_beyond(r, n), series * x**a * abs(r) / (a * mp.beta(a, 0.5)))


def test_a_perfect_correlation_has_a_finite_tail():
    assert -math.inf < tails.correlation_beyond(1, 1000) < -7000
    assert tails.correlation_beyond(1, 2) == tails.correlation_beyond(0, 50) == 0
