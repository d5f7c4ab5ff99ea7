"""The test that tells a change from noise."""

import numpy as np
import pytest
from pytest import approx

from opari_py.analysis.significance import ratio_interval, student_quantile
from opari_py.analysis.verdicts import Judge, Limits

JUDGE = Judge(Limits(10), wall_s=1, risk=0.01)


@pytest.mark.parametrize(
    ("risk", "freedom", "tabled"),
    [(0.05, 1, 6.314), (0.01, 2, 6.965), (0.01, 4, 3.747), (0.001, 7, 4.785), (0.025, 30, 2.042), (0.005, 120, 2.617)],
)
def test_students_t_is_that_of_the_tables(risk, freedom, tabled):
    assert student_quantile(risk, freedom) == approx(tabled, abs=5e-4)


def test_the_interval_is_scipys():
    """The figures are exp(ttest_ind(log(new), log(base), trim=0.2).confidence_interval(0.98)) of SciPy 1.17."""
    base, new = (1, 1.02, 1.3, 0.98, 1.05), (1.2, 1.25, 1.22, 2, 1.19)
    assert ratio_interval(base, new, 0.01) == approx((1.08427955, 1.31815499))


@pytest.mark.parametrize(("base_runs", "new_runs"), [(3, 3), (5, 5), (1, 6), (3, 10), (20, 20)])
def test_the_interval_holds_the_truth_as_often_as_it_says(base_runs, new_runs):
    random = np.random.default_rng(1)
    draws = zip(random.lognormal(0, 0.1, (2000, base_runs)), random.lognormal(0.5, 0.1, (2000, new_runs)), strict=True)
    intervals = np.array([ratio_interval(base.tolist(), new.tolist(), 0.025) for base, new in draws])
    assert 0.935 < np.mean((intervals[:, 0] < np.exp(0.5)) & (np.exp(0.5) < intervals[:, 1])) < 0.985


@pytest.mark.parametrize(
    ("base", "new", "verdict"),
    [
        ((1,), (1.2,), "slower"),
        ((1,), (1.05,), "same"),
        ((1, 1.04), (1.4, 1.6), "slower"),
        ((1,), (0.5,), "faster"),
        ((1,), (0.9, 1.6), "noise"),
        ((0.001,), (0.004,), "negligible"),
        ((0, 0, 0), (1, 1, 1), "slower"),
        ((1, 1, 1), (0, 0, 0), "faster"),
        ((1, 1, 1), (1, 1, 5), "same"),
        ((1, 1, 1), (1, 3, 3), "noise"),
        ((1, 1.5, 2), (1.6, 1.8, 2.1), "noise"),
        ((1, 1.02, 0.99), (1.2, 1.21, 1.19), "slower"),
        ((1, 1.02, 0.99, 1.01, 5), (1.2, 1.21, 1.19, 1.2, 3), "slower"),
        ((1, 1, 2.5), (4, 4, 4), "slower"),
        ((), (1,), "added"),
        ((1,), (), "removed"),
    ],
)
def test_verdicts(base, new, verdict):
    assert JUDGE(base, new).verdict == verdict


def test_the_interval_is_in_percent_of_the_base():
    change = JUDGE((2, 2, 2), (3, 3, 3))
    assert (change.percent, change.interval, change.confidence) == (50, approx((50, 50)), 0.98)
    assert JUDGE((2,), (3,)).interval is None
