"""The defaults that the covariance and graph fits share: wild rows, gaps, ranks and scores."""

import mmap
import pickle
from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.covariance import ledoit_wolf
from sklearn.datasets import load_breast_cancer, load_diabetes, load_iris, load_wine
from sklearn.model_selection import GridSearchCV
from sklearn.utils.estimator_checks import check_estimator

import robustsel as rs
from robustsel.sklearn import DirtyGraphCovariance, ElementaryCovariance, LatentGraphCovariance

every_fit = pytest.mark.parametrize("fit", [rs.elemcov, rs.dirtygraph, rs.latentgraph])
sample_covariance = partial(rs.elemcov, lam=0, floor=0)


def chain(n=300, p=8, rho=0.6, seed=0):
    truth = rho ** np.abs(np.subtract.outer(range(p), range(p)))
    rows = np.random.default_rng(seed).normal(size=(n, p)) @ np.linalg.cholesky(truth).T
    return pd.DataFrame(rows).add_prefix("v")


def holed(data, share=0.1):
    return data.mask(np.random.default_rng(1).random(data.shape) < share)


@pytest.mark.parametrize("share", [0.05, 0.3])
@pytest.mark.parametrize("kind", ["noise", "shift", "sentinel"])
@pytest.mark.parametrize("form", ["gaussian", "skewed", "ratings", "gaps", "wide"])
def test_wild_rows_are_left_out_by_default(form, kind, share):
    data = chain(80, 100) if form == "wide" else chain()
    data = {"skewed": np.exp(data / 2), "ratings": data.round().clip(-2, 2)}.get(form, data)
    rng, count, spread = np.random.default_rng(2), round(share * len(data)), data.std().to_numpy()
    if kind == "noise":
        data.iloc[:count] += 10 * spread * rng.normal(size=(count, len(spread)))
    elif kind == "shift":
        data.iloc[:count] += 8 * spread * rng.choice([-1, 1], len(spread))
    else:
        data.iloc[:count, 1] = -999.0
    data = holed(data) if form == "gaps" else data
    fit = sample_covariance(data)
    assert fit.outliers[:count][data["v1"].notna()].mean() >= 0.9
    assert fit.outliers[count:].mean() <= 0.02
    kept = sample_covariance(data[~fit.outliers], robust=False)
    np.testing.assert_allclose(fit.covariance, kept.covariance, atol=1e-9)


def test_a_shifted_tenth_does_not_reverse_a_correlation():
    data = chain(p=2, rho=0.9)
    data.iloc[:30] += [8, -8]
    assert rs.elemcov(data).correlation.iloc[0, 1] == pytest.approx(0.9, abs=0.05)
    exact = {"lam": 0.01, "standardize": False}
    with pytest.warns(rs.WildRowsWarning, match="30 wild rows"):
        assert rs.elemcov(data, **exact).correlation.iloc[0, 1] < 0


@pytest.mark.parametrize("count", [15, 30, 45, 60, 90])
def test_a_shift_in_two_columns_is_found_at_any_share(count):
    data = chain()
    data.iloc[:count, :2] += [8, -8]
    assert rs.elemcov(data).outliers[:count].all()


def test_long_tails_and_subgroups_are_kept():
    data, rng = chain(400), np.random.default_rng(3)
    marked = chain(120, 40)
    marked.iloc[:15] += np.append(20, rng.normal(size=39))  # as one gene marks a tissue
    ordinary = [
        np.exp(data), data**2, data / np.sqrt(rng.chisquare(5, (400, 1)) / 5),
        *(load(as_frame=True).data for load in (load_wine, load_diabetes, load_breast_cancer)),
    ]  # fmt: skip
    assert np.mean([rs.elemcov(each).outliers.mean() for each in ordinary]) < 0.005
    marked.iloc[:, 1:] = marked.iloc[:, 1:].round().clip(-1, 1)
    assert not rs.elemcov(marked).outliers.any()


def test_a_subgroup_that_reverses_a_correlation_is_kept_but_named():
    iris = load_iris(as_frame=True).data
    with pytest.warns(rs.WildRowsWarning, match="subgroup.*sepal width.*other sign"):
        assert not rs.elemcov(iris).outliers.any()


def test_clean_rows_still_have_distances():
    data = chain()
    table, full = (rs.elemcov(data, robust=r).outlier_table(True) for r in ("auto", True))
    pd.testing.assert_frame_equal(table, full)


@pytest.mark.parametrize(
    "fit",
    [rs.elemcov, partial(rs.dirtygraph, criterion="cv"), partial(rs.latentgraph, criterion="cv")],
)
def test_held_out_rows_are_as_likely_as_under_ledoit_wolf(fit):
    rng = np.random.default_rng(0)
    loadings = rng.normal(size=(25, 50)) / np.arange(1, 26)[:, None] ** 0.7
    wide = rng.normal(size=(1000, 25)) @ loadings + 0.4 * rng.normal(size=(1000, 50))
    excesses = []
    for rows, n in ((wide, 40), (load_wine().data, 60), (load_diabetes().data, 100)):
        rows = rng.permutation(rows)
        rows = (rows - rows[:n].mean(axis=0)) / rows[:n].std(axis=0)
        peer = stats.multivariate_normal(cov=ledoit_wolf(rows[:n])[0]).logpdf(rows[n:]).mean()
        result = fit(rows[:n], robust="auto", progress=False)
        excesses.append((peer - result.score(rows[n:])) / rows.shape[1])
    assert max(excesses) < 0.05


@pytest.mark.parametrize("fit", [rs.dirtygraph, rs.latentgraph])
def test_cross_validation_can_be_repeated_and_reported(fit):
    data = chain(100)
    result = fit(data, criterion="cv", n_jobs=2)
    for again in (fit(data, **result.tuning), fit(data[::-1], criterion="cv", n_jobs=1)):
        np.testing.assert_allclose(again.precision, result.precision, atol=1e-5)
    assert "cross-validation" in str(result.summary())
    # The criterion is the loss of a standard column that is not in the fit.
    expected = -result.score(chain(5000, seed=1)) / 8 - np.log(data.std()).mean()
    assert result.path.criterion.min() == pytest.approx(expected, abs=0.1)


@every_fit
def test_score_is_the_gaussian_likelihood_of_what_is_observed(fit):
    data, new = chain() * np.geomspace(0.1, 100, 8) + 3, chain(20, seed=1) * 2
    result = fit(data)
    mean, covariance = data.mean().to_numpy(), result.covariance.to_numpy()
    np.testing.assert_allclose(result.precision @ covariance, np.eye(8), atol=1e-6)
    expected = stats.multivariate_normal(mean, covariance).logpdf(new).mean()
    for form in (new, new.to_numpy(), new.iloc[:, ::-1].assign(other="a")):
        assert result.score(form) == pytest.approx(expected)
    marginal = stats.multivariate_normal(mean[2:], covariance[2:, 2:]).logpdf(new.iloc[:, 2:])
    assert result.score(new.assign(v0=np.nan, v1=np.nan)) == pytest.approx(marginal.mean())
    with pytest.raises(ValueError, match="v7"):
        result.score(new.iloc[:, :7])


def test_score_follows_the_formula_or_the_names_of_a_matrix():
    data = np.exp(chain())
    logged = rs.elemcov("~ log(v0) + log(v1)", data, lam=0.1)
    given = rs.elemcov(cov=np.log(data).iloc[:, :2].cov(ddof=0), nobs=300, lam=0.1)
    assert pickle.loads(pickle.dumps(logged)).score(data) == pytest.approx(
        given.score(np.log(data))
    )


@every_fit
def test_the_data_needs_no_formula(fit):
    data = chain()
    expected = fit("~ .", data).covariance
    for result in (fit(data), fit(data=data), fit(data.to_numpy()), fit(data.to_numpy().tolist())):
        np.testing.assert_array_equal(result.covariance, expected)
    for bad, message in ((data.cov(), "cov="), (np.arange(9.0), "two dimensions"), ("~ .", "Pass")):
        with pytest.raises(ValueError, match=message):
            fit(bad)


def test_gaps_at_random_give_the_maximum_likelihood_estimate():
    """With gaps in one column, that comes from its regression on the others (Anderson, 1957)."""
    data = chain(4000, 3, 0.8)
    seen = data["v0"] < 0.3
    X = np.column_stack([np.ones(4000), data[["v0", "v1"]]])
    slopes, (squares,), *_ = np.linalg.lstsq(X[seen], data["v2"][seen])
    filled = data.assign(v2=X @ slopes)
    expected = filled.cov(ddof=0) + np.diag([0, 0, squares / seen.sum()])
    fit = sample_covariance(data.assign(v2=data["v2"].where(seen)))
    np.testing.assert_allclose(fit.covariance, expected, atol=0.01)
    np.testing.assert_allclose(fit.location, filled.mean(), atol=0.01)
    assert (fit.nobs, fit.dropped.sum()) == (4000, 0)


@pytest.mark.parametrize("fit", [rs.dirtygraph, rs.latentgraph])
@pytest.mark.parametrize(("n", "p", "rho"), [(300, 25, 0.6), (300, 10, 0.99), (60, 70, 0.8)])
def test_a_graph_is_found_with_hardly_a_complete_row(fit, n, p, rho):
    result = fit(holed(chain(n, p, rho)))
    found = np.count_nonzero(np.diag(result.partial_corr, 1))
    assert found >= 0.9 * (p - 1)
    assert result.n_edges - found <= 0.2 * p
    assert result.nobs == n
    assert not result.outliers.any()


def test_a_mostly_blank_column_makes_no_edges_and_no_outliers():
    data = chain(1000).assign(rare=np.r_[np.random.default_rng(5).normal(size=80), [np.nan] * 920])
    with pytest.warns(rs.FewRowsWarning, match="rare is missing in 920"):
        fit = rs.dirtygraph(data)
    assert fit.n_edges == 7
    assert not fit.outliers.any()
    with pytest.raises(ValueError, match="present in rare"):
        rs.dirtygraph(data.assign(rare=np.nan))


def test_incomplete_data_has_its_redundant_columns_named():
    data = holed(chain(), 0.03)
    data = data.assign(one=0.1 + 0 * data.v0, twin=2 * data.v3, total=data.v1 + data.v5)
    with pytest.warns(rs.AliasedColumnWarning) as caught:
        assert list(rs.dirtygraph(data).precision) == list(data)[:8]
    assert len(caught) == 3


def test_columns_never_seen_together_are_named():
    data = chain()
    data.iloc[:130, 0] = data.iloc[130:, 5] = np.nan
    with pytest.warns(rs.FewRowsWarning) as caught:
        rs.elemcov(data)
    assert "No row has both v0 and v5" in str(caught[-1].message)


@every_fit
@pytest.mark.parametrize("share", [0, 0.1])
def test_rank_correlations_ignore_monotone_transforms(fit, share):
    data = holed(chain(), share)
    one, other = (fit(each, correlation="rank") for each in (data, np.exp(3 * data)))
    pd.testing.assert_frame_equal(one.correlation, other.correlation)
    np.testing.assert_allclose(one.correlation, fit(data).correlation, atol=0.1)


def test_ordered_categoricals_are_their_ranks():
    codes = holed((chain() + 2).round().clip(0, 4), 0.02)
    words = pd.CategoricalDtype(["never", "rarely", "at times", "often", "always"], ordered=True)
    items = codes.map(lambda k: words.categories[int(k)], na_action="ignore").astype(words)
    fit, expected = (rs.dirtygraph(each, correlation="rank") for each in (items, codes))
    pd.testing.assert_frame_equal(fit.precision, expected.precision)
    assert fit.score(items[:5]) == pytest.approx(expected.score(codes[:5]))
    with pytest.raises(ValueError, match="correlation='rank'"):
        rs.dirtygraph(items)
    with pytest.raises(ValueError, match="convert it to numbers"):
        rs.dirtygraph(items.assign(v0=items.v0.cat.as_unordered()), correlation="rank")


@every_fit
@pytest.mark.parametrize("kind", ["pairwise", "kendall"])
def test_an_indefinite_matrix_is_repaired(fit, kind):
    data = chain(60, 30, 0.8)
    matrix = (
        holed(data, 0.2).cov() if kind == "pairwise" else np.sin(np.pi / 2 * data.corr("kendall"))
    )
    assert np.linalg.eigvalsh(matrix)[0] < 0
    result = fit(cov=matrix, nobs=60)
    assert "repaired" in result.notes[0].text
    assert np.linalg.eigvalsh(result.covariance)[0] > 0
    assert np.median(np.diag(result.correlation, 1)) > 0.5


@every_fit
def test_a_lack_of_memory_is_refused_before_any_work(fit, monkeypatch):
    def refuse(*arguments):
        raise OSError("Cannot allocate memory")

    monkeypatch.setattr(mmap, "mmap", refuse)
    with pytest.raises(rs.DataError, match=r"9,000 columns needs about \d+\.\d GB"):
        fit(np.zeros((3, 9000)))


@pytest.mark.filterwarnings("ignore::robustsel.RobustselWarning")
@pytest.mark.parametrize(
    "kind", [ElementaryCovariance, DirtyGraphCovariance, LatentGraphCovariance]
)
def test_scikit_learn_accepts_the_estimators(kind):
    check_estimator(kind(), on_skip=None)
    data = holed(chain()).assign(one=1.0)
    model = kind().fit(data)
    np.testing.assert_array_equal(model.covariance_[:8, :8], model.results_.covariance)
    assert model.mahalanobis(data.dropna()).mean() == pytest.approx(8, rel=0.2)


def test_a_grid_search_prefers_the_likelier_penalty():
    search = GridSearchCV(DirtyGraphCovariance(), {"lam": [0.9, 0.05]}, cv=3).fit(chain())
    assert search.best_params_ == {"lam": 0.05}


def test_long_tails_get_a_share_of_ledoit_wolfs_shrinkage():
    gaussian = chain(200, 10, 0.8).to_numpy()
    rows = gaussian / np.sqrt(np.random.default_rng(4).chisquare(4, (200, 1)))
    expected = ledoit_wolf((rows - rows.mean(axis=0)) / rows.std(axis=0))[1]
    assert 0.249 <= rs.elemcov(rows, robust=False).tuning["shrinkage"] / expected <= 1.001
    assert not rs.elemcov(gaussian).repaired


def test_the_repair_does_not_wash_out_a_strong_factor():
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(50, 150)) + rng.normal(size=(50, 1))
    fit = rs.elemcov(rows)
    assert fit.repaired
    errors = [
        np.linalg.norm(each - (0.5 + np.eye(150) / 2))
        for each in (fit.correlation, np.corrcoef(rows.T))
    ]
    assert errors[0] < errors[1]


@pytest.mark.parametrize(("n", "p"), [(6, 4), (12, 8), (60, 20)])
@pytest.mark.filterwarnings("ignore::robustsel.WildRowsWarning")
def test_copies_of_clean_rows_are_no_outliers(n, p):
    for seed in range(5):
        assert not sample_covariance(pd.concat([chain(n, p, seed=seed)] * 10)).outliers.any()
