import subprocess
import sys
import zipfile

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logsumexp

import traitlab as tl
from traitlab.core import archive
from traitlab.data.simulate import simulate
from traitlab.display.discovery import plot_count, plot_levels, plot_response_curves
from traitlab.factors.discovery.categories import find_categories
from traitlab.factors.discovery.evidence import encoder_inputs
from traitlab.factors.vae import ordinal
from traitlab.psychometrics.exploratory.congruence import match_factors


@pytest.fixture(scope="module")
def peaked():
    truth = simulate("single_peaked", n_people=1500, n_traits=2, form="bell", seed=1)
    return truth, tl.discover(truth.survey.answers, effort=0.5)


@pytest.fixture(scope="module")
def small():
    truth = simulate("correlated", n_people=400, n_traits=2, items_per_trait=6)
    return truth, tl.discover(truth.survey.answers, effort=0.3)


def test_single_peaked_traits_are_found_and_scored(peaked):
    truth, found = peaked
    assert (found.n_factors, found.certainty, found.method) == (2, 1, "ordinal VAE")
    match = match_factors(truth.loadings.abs(), found.loadings.abs())
    assert match.congruence.min() > 0.97
    assert 0 < found.loading_spread.mean(axis=None) < 0.06
    scores = found.scores(truth.survey.answers)
    for trait, factor in match.partner.items():
        assert abs(scores[factor].corr(truth.traits[trait])) > 0.75
        own = truth.survey.items["domain"] == trait
        assert found.muting.loc[own, factor].min() > found.muting.loc[~own, factor].max()


def test_non_linear_items_are_named_with_their_curves(peaked):
    truth, found = peaked
    assert found.is_nonlinear
    assert "better than as many linear factors" in repr(found)
    named = found.nonlinear_items
    assert truth.nonlinear[named.index].all()
    assert len(named) >= 0.7 * truth.nonlinear.sum()
    assert named["shape"].iloc[0] == "single-peaked"
    curve = found.curves[found.curves["item"] == named.index[0]]["nonlinear"].to_numpy()
    assert 1 <= max(curve[0], curve[-1]) < curve.max() - 1 < 4


@pytest.mark.slow
def test_a_linear_truth_gets_the_linear_verdict_and_the_same_seed_the_same_numbers():
    truth = simulate("correlated", n_people=1500, n_traits=2)
    found, again = (tl.discover(truth.survey.answers, vae=True, effort=0.5) for _ in range(2))
    assert "linear model is as good" in found.verdict
    assert found.nonlinear_items.empty
    true = truth.factor_correlations.iloc[0, 1]
    assert abs(found.factor_correlations.iloc[0, 1]) == pytest.approx(true, abs=0.08)
    pd.testing.assert_frame_equal(found.loadings, again.loadings, check_exact=True)


@pytest.mark.slow
def test_products_are_found_among_missing_answers():
    truth = simulate("products", n_people=4000, n_traits=3, form="pure")
    answers = truth.survey.answers
    found = tl.discover(answers.mask(np.random.default_rng(0).random(answers.shape) < 0.15))
    assert found.n_factors == 3
    assert {*found.nonlinear_items.index} == {*truth.nonlinear.index[truth.nonlinear]}
    assert (found.nonlinear_items["shape"] == "product").all()


@pytest.mark.slow
def test_one_trait_in_yes_no_items():
    truth = simulate("skewed", n_traits=1, n_categories=2)
    found = tl.discover(truth.survey.answers, vae=True)
    assert found.n_factors == 1
    assert (found.loadings["F1"].abs() - truth.loadings["Trait 1"].abs()).abs().max() < 0.15


def test_the_bound_reaches_the_likelihood_that_quadrature_gives():
    truth = simulate("missing", n_people=64, n_traits=1, items_per_trait=6, n_categories=3)
    answers, loadings = truth.survey.answers.clip(upper=[2, 3, 3, 3, 3, 3]), truth.loadings.values
    categories = find_categories(answers)
    ranks, edges = categories.ranks(answers), categories.edges
    weights = ordinal.start_weights(loadings, categories.fidelity, edges, [np.eye(1)], 0)
    inputs = encoder_inputs(ranks, categories, loadings)
    table = ordinal.make_table(inputs, ranks, np.empty((1, 0)), 1)
    designs = [ordinal.Design(1, "none")]
    ours = ordinal.log_likelihood(weights, designs, table, edges, np.arange(64), 0, 2000)[0]

    nodes, mass = np.polynomial.hermite_e.hermegauss(41)
    steepness = 1.7 / np.sqrt(1 - loadings**2)
    below = expit(steepness * (edges - loadings * nodes[:, None, None]))  # (nodes, items, edges)
    chances = np.where(ranks < 0, 1, np.diff(below)[:, np.arange(6), ranks])
    exact = logsumexp(np.log(chances).sum(axis=-1).T, b=mass / mass.sum(), axis=1)
    np.testing.assert_allclose(ours, exact, atol=0.08)


def test_linear_answers_get_the_efa_and_are_told(small):
    truth, found = small
    assert (found.method, found.settings, found.is_nonlinear) == ("ordinal EFA", {}, False)
    assert "no network was trained" in repr(found)
    np.testing.assert_allclose(found.loadings, tl.efa(truth.survey.answers, 2).loadings, atol=0.05)


def test_noise_has_no_factor(tmp_path):
    answers = simulate("noise").survey.answers
    found = tl.discover(answers)
    assert found.n_factors == 0
    assert found.scores(answers).shape == (2000, 0)
    found.save(tmp_path / "noise.zip")
    assert repr(tl.load_discovery(tmp_path / "noise.zip")) == repr(found)
    assert "no factor" in plot_response_curves(found).get_suptitle()
    assert plot_levels(found).axes[0].texts[0].get_text() == "There is no factor."


def test_scores_follow_names_and_depend_on_nobody_else(peaked):
    truth, found = peaked
    answers = truth.survey.answers.head(50).copy()
    answers.iloc[1], answers.iloc[2, ::2] = np.nan, np.nan
    scores = found.scores(answers)
    assert scores.isna().any(axis=1).tolist()[:3] == [False, True, False]
    pd.testing.assert_frame_equal(found.scores(answers.iloc[:, ::-1].assign(id="x")), scores)
    pd.testing.assert_frame_equal(found.scores(answers.iloc[[2]]), scores.iloc[[2]], atol=1e-5)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda answers: answers.drop(columns="q3"), "lack q3"),
        (lambda answers: answers.assign(q2=0), "'q2' has the answer 0"),
        (lambda answers: answers.assign(q2=2.5), "'q2' has the answer 2.5"),
        (lambda answers: answers.to_numpy(), "DataFrame"),
    ],
)
def test_answers_that_cannot_be_scored_are_refused(small, change, message):
    with pytest.raises(tl.InputError, match=message):
        small[1].scores(change(small[0].survey.answers))


def test_a_saved_result_is_whole_and_holds_no_code(peaked, tmp_path):
    truth, found = peaked
    found.save(tmp_path / "found.zip")
    loaded = tl.load_discovery(tmp_path / "found.zip")
    assert repr(loaded) == repr(found)
    answers = truth.survey.answers
    pd.testing.assert_frame_equal(loaded.scores(answers), found.scores(answers), check_exact=True)
    with zipfile.ZipFile(tmp_path / "found.zip") as file:
        assert b"traitlab.factors" not in file.read("tree.json")


def test_damaged_foreign_and_newer_files_are_refused(small, tmp_path):
    path = tmp_path / "found.zip"
    with pytest.raises(tl.InputError, match="Cannot read"):
        tl.load_discovery(path)
    small[1].save(path)
    whole = path.read_bytes()
    archive.save(archive.load(path) | {"version": 3}, path)
    with pytest.raises(tl.InputError, match="version 3"):
        tl.load_discovery(path)
    for spoil in (lambda: path.write_bytes(whole[:-99]), lambda: archive.save([1], path)):
        spoil()
        with pytest.raises(tl.InputError, match="damaged"):
            tl.load_discovery(path)


@pytest.mark.parametrize(
    ("rows", "columns", "effort", "message"),
    [
        (30, 10, 1, "Too few rows"),
        (60, 70, 1, "more people"),
        (99, 2, 1, "3 items"),
        (99, 9, 0, "effort"),
    ],
)
def test_unusable_requests_are_refused(rows, columns, effort, message):
    answers = pd.DataFrame(np.random.default_rng(0).integers(1, 6, (rows, columns)))
    with pytest.raises(tl.InputError, match=message):
        tl.discover(answers, effort=effort)


def test_an_unusable_seed_is_refused_before_any_work(small):
    with pytest.raises(tl.InputError, match="seed"):
        tl.discover(small[0].survey.answers, seed=None)


def test_figures_show_each_dimension_and_the_named_items(peaked):
    truth, found = peaked
    assert len(plot_count(found).axes[0].patches) == len(found.dimensions)
    titles = [ax.get_title() for ax in plot_response_curves(found, truth.survey.items["text"]).axes]
    assert titles == found.nonlinear_items.index[:6].tolist()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_factors": 0}, "from 1 to 6"),
        ({"n_factors": 7}, "from 1 to 6"),
        ({"n_factors": 2.5}, "whole number"),
        ({"vae": True}, "needs 500 people"),
        ({"vae": "yes"}, "True or False"),
    ],
)
def test_unusable_choices_are_refused(small, options, message):
    with pytest.raises(tl.InputError, match=message):
        tl.discover(small[0].survey.answers, **options)


def test_real_answers_need_no_network_and_nothing_of_the_papers_procedure():
    code = (
        "import sys, traitlab as tl; found = tl.discover(tl.read_bfi().answers, effort=0.1);"
        "heavy = 'keras sklearn traitlab.factors.muting traitlab.factors.vae.gaussian'.split();"
        "print(found.n_factors, [name for name in heavy if name in sys.modules])"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "5 []"


def test_relabelling_turns_every_table_and_the_scores_alike(peaked, small):
    for truth, found in (peaked, small):
        turned = found.relabelled({"F2": "Calm", "F1": "Bold"}, {"F1": 1, "F2": -1})
        before, after = (each.scores(truth.survey.answers[:20]) for each in (found, turned))
        np.testing.assert_allclose(
            after[["Calm", "Bold"]], before[["F2", "F1"]] * [-1, 1], atol=1e-6
        )
        assert turned.loadings["Calm"].equals(-found.loadings["F2"])
        assert turned.muting["Calm"].equals(found.muting["F2"])
        assert turned.factor_correlations["Calm"]["Bold"] == -found.factor_correlations["F2"]["F1"]
        flips = np.where(found.curves["factor"] == "F2", -1, 1)
        assert turned.curves["level"].equals(found.curves["level"] * flips)
        assert {*turned.curves["factor"]} == {"Calm", "Bold"}
        assert any(t.get_text().startswith("Calm") for t in plot_levels(turned).axes[0].texts)
    with pytest.raises(tl.InputError, match="name of its own"):
        found.relabelled({"F1": "Same", "F2": "Same"})


def test_a_file_of_the_first_version_opens_and_scores_alike(small, tmp_path):
    truth, found = small
    found.save(path := tmp_path / "found.zip")
    stored = archive.load(path)
    first = [*stored["fields"]][: [*stored["fields"]].index("model") + 1]
    archive.save(stored | {"version": 1, "fields": {k: stored["fields"][k] for k in first}}, path)
    loaded = tl.load_discovery(path)
    assert loaded.scores(truth.survey.answers).equals(found.scores(truth.survey.answers))
    assert (repr(loaded), loaded.n_left_out, loaded.levels.empty) == (repr(found), None, True)
    assert plot_levels(loaded).axes[0].texts[0].get_text() == "No levels were saved."
