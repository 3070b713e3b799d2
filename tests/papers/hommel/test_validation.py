from dataclasses import replace

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

import traitlab as tl
from traitlab.display import validation as plots
from traitlab.items.fielding import forecast
from traitlab.items.fielding.pilot import Pilot
from traitlab.items.traits import counterparts
from traitlab.papers.hommel import claims, findings, validation
from traitlab.papers.hommel.structure import explore, score_correlations

# Negative loadings are reverse-worded items, and are keyed so.
TRUTH = {
    ("Extraversion", "human"): [0.8, -0.75, 0.7, 0.7, 0.6],
    ("extraversion", "machine"): [-0.75, 0.5, 0.5, 0.2, 0.2],
    ("Grit", "machine"): [0.7, 0.7, -0.7, 0.7, 0.7],
    ("Zeal", "machine"): [0.6, 0.6, 0.6, 0.6],
}


def simulate(truth, n=1500):
    rng, traits, answers, rows = np.random.default_rng(0), {}, {}, {}
    for (construct, author), loadings in truth.items():
        trait = traits.setdefault(construct.lower(), rng.standard_normal(n))
        for number, loading in enumerate(loadings):
            item = f"{construct}{number}"
            latent = loading * trait + np.sqrt(1 - loading**2) * rng.standard_normal(n)
            answers[item] = 1.0 + np.digitize(latent, [-1.2, -0.4, 0.3, 1.1])
            rows[item] = [f"I am {item}.", construct, int(np.sign(loading)), author]
    items = pd.DataFrame(rows.values(), list(rows), ["text", "construct", "key", "author"])
    items["domain"] = items["construct"]
    return Pilot(pd.DataFrame(answers), items, pd.DataFrame({"removed": [0], "remaining": [n]}))


def analyse(pilot):
    return (
        tl.validate(pilot.answers, pilot.items, bootstrap=0),
        validation.reliabilities(pilot, 100),
        validation.add_alone(pilot),
        explore(pilot),
    )


@pytest.fixture(scope="module")
def pilot():
    return simulate(TRUTH)


@pytest.fixture(scope="module")
def results(pilot):
    return analyse(pilot)


def test_the_true_loadings_and_structure_come_back(results):
    evidence, _, added, structure = results
    np.testing.assert_allclose(
        evidence.items["loading"], np.abs(np.hstack([*TRUTH.values()])), atol=0.08
    )
    np.testing.assert_allclose(added["loading"], [0.75, 0.5, 0.5, 0.2, 0.2], atol=0.06)
    assert "3 of 5 machine-written items load above 0.40, and 1 reach" in findings.on_items(added)
    assert (structure.n_factors, structure.constructs) == (2, ("Grit", "Zeal"))
    assert structure.loadings.idxmax(axis=1).tolist() == ["F1"] * 5 + ["F2"] * 4


def test_the_weaker_scale_is_found_less_reliable(pilot, results):
    reliability = results[1]
    # With equal loadings, omega estimates what alpha does.
    grit = dict(validation.scales(pilot))["Grit", "machine"]
    alpha = 5 / 4 * (1 - grit.var().sum() / grit.sum(axis=1).var())
    assert reliability.omega.loc[("Grit", "machine"), "omega"] == pytest.approx(alpha, abs=0.01)
    assert reliability.difference.loc["extraversion", "low"] > 0.15
    assert "no human-written items" in reliability.difference.loc["Grit", "note"]
    assert "less reliable in 1 and more reliable in 0 of 1" in findings.on_reliability(reliability)


def test_sum_scores_correlate_as_far_as_their_reliabilities_allow(pilot, results):
    human, machine = results[1].omega["omega"].iloc[:2]
    expected = {"extraversion": np.sqrt(human * machine), "Grit": 0, "Zeal": 0}
    assert score_correlations(pilot)["Extraversion"].to_dict() == pytest.approx(expected, abs=0.06)


@pytest.mark.parametrize("truth", [{("A", "human"): [0.7] * 3}, {("A", "machine"): [0.7]}])
def test_the_smallest_pilots_go_through(truth):
    pilot = simulate(truth, 100)
    results = analyse(pilot)
    texts = forecast.texts_to_predict(pilot, 9)
    checked = forecast.compare(pilot, pd.DataFrame(np.eye(len(texts)), texts, texts))
    plt.close(plots.plot_forecast(checked))
    assert score_correlations(pilot).empty
    assert findings.on_scales(results[0]).endswith(": A.")
    assert "less reliable" not in findings.on_reliability(results[1])
    assert claims.on_pilot(pilot, *results)["verdict"].str.startswith("not tested").all()


def test_a_wrong_key_shows_and_turns_no_other_item(pilot):
    items = pilot.items.copy()
    items.loc[["Grit0", "extraversion1"], "key"] = -1
    wrong = replace(pilot, items=items)
    assert validation.add_alone(wrong).loc["extraversion1", "loading"] < -0.4
    assert validation.reliabilities(wrong, 10).omega.loc[("Grit", "machine"), "omega"] < 0.65


def test_only_our_own_items_get_a_verdict(pilot, results):
    table = claims.on_pilot(pilot, *results)
    reliable = table.loc["Most untrained scales have omega above 0.70"]
    assert reliable["this run"].startswith("1 of 2")
    assert reliable["verdict"] == "not replicated"
    assert table.loc["As many factors as untrained constructs", "verdict"] == "replicated"
    for source in "other", "simulated":
        table = claims.on_pilot(replace(pilot, source=source), *results)
        assert table["verdict"].str.startswith("not tested").all()


def test_missing_answers_leave_each_scale_its_own_complete_rows(pilot):
    answers = pilot.answers.copy()
    answers.loc[:99, "Extraversion0"] = answers.loc[100:149, "extraversion0"] = np.nan
    result = validation.reliabilities(replace(pilot, answers=answers), 20)
    assert result.omega["n"].tolist() == [1400, 1450, 1500, 1500]
    assert result.difference.loc["extraversion", "n"] == 1350


@pytest.mark.parametrize("with_humans", [True, False])
def test_scales_without_a_sound_model_show_no_numbers(with_humans):
    truth = {
        ("Openness", "human"): [0.7, 0.7],
        ("openness", "machine"): [0.7],
        ("Flat", "machine"): [0.7] * 4,
        ("Heywood", "machine"): [0.5] * 3,
    }
    pilot = simulate(dict([*truth.items()][not with_humans :]), 300)
    pilot.answers["Flat0"] = 3.0
    pilot.answers["Heywood0"] = (pilot.answers["Heywood1"] + pilot.answers["Heywood2"]) // 2
    _, reliability, added, structure = results = analyse(pilot)

    assert reliability.omega["omega"].isna().all()
    assert reliability.omega["note"].ne("").all()
    assert "'Flat0' is constant" in reliability.omega.loc[("Flat", "machine"), "note"]
    assert "negative" in reliability.omega.loc[("Heywood", "machine"), "note"]
    assert "no test" in findings.on_items(added)
    assert "constant" in findings.on_structure(structure)
    judged = claims.on_pilot(pilot, *results).query("verdict != 'not tested'")
    # `validate` sets the constant item aside, and only its scale's other three have loadings.
    assert judged["this run"].str[:6].to_dict() == {
        "Most untrained items load above 0.40": "3 of 4"
    }
    assert [text.get_text() for text in plots.plot_omegas(reliability).texts].count(
        "no sound fit"
    ) == 2
    for ax in plots.plot_added(added), plots.plot_pattern(structure, pilot.items):
        assert not ax.axison
    plt.close("all")


def test_a_facet_goes_with_its_trait_unless_it_has_a_scale_of_its_own():
    human = ["Openness", "Closure", "Closure 2"]
    machine = ["openness to experience", "closure_1", "Closure 2", "Emotional stability"]
    items = pd.DataFrame({"construct": human + machine, "author": ["human"] * 3 + ["machine"] * 4})
    assert list(counterparts(items).values()) == [*human, None]


def test_predictions_are_matched_by_text_and_keyed(pilot):
    texts = forecast.texts_to_predict(pilot, 17)[::-1]
    keys = pilot.items.set_index("text").loc[texts, "key"]
    predicted = pd.DataFrame(0.5 * np.outer(keys, keys) + 0.5 * np.eye(17), texts, texts)
    checked = forecast.compare(pilot, predicted)
    assert checked.alphas["predicted alpha"].tolist() == pytest.approx([5 * 0.5 / 3] * 3)

    observed = pilot.answers.rename(columns=pilot.items["text"]).corr().iloc[::-1, ::-1]
    accuracy = forecast.compare(pilot, observed).accuracy
    assert accuracy["n"].tolist() == [171, 91, 4]
    assert accuracy["mean absolute error"].max() < 1e-9
