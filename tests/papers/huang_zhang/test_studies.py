import numpy as np
import pandas as pd
import pytest

from traitlab.core.errors import InputError
from traitlab.data import public
from traitlab.papers.huang_zhang import studies
from traitlab.papers.huang_zhang.stand_ins import simulate_hexaco


def assert_keys_fit_the_answers(survey, scale):
    keyed = survey.answers * survey.items["key"]
    for _, items in survey.items.groupby(scale):
        block = keyed[items.index].dropna()
        assert (block.apply(lambda item, b=block: item.corr(b.sum(axis=1) - item)) > 0).all()


def test_big5_keeps_everyone_and_namibia(shared):
    survey = public.read_big5(str(shared("data/public")))
    assert survey.answers.shape == (19_719, 50)
    assert survey.answers.isna().all(axis=1).sum() == 1
    assert survey.people["age"].max() <= 100
    raw = pd.read_csv(shared("data/public/BIG5/data.csv"), sep="\t", keep_default_na=False)
    assert set(survey.people["group"][raw["country"] == "NA"]) == {"Africa"}
    assert survey.people["group"][raw["country"] == "(nu"].isna().all()
    assert_keys_fit_the_answers(survey, "domain")


def test_hexaco_filters_and_matches_texts_by_name(shared):
    folder = str(shared("data/public"))
    survey = public.read_hexaco(folder)
    assert survey.answers.shape == (18_779, 240)
    assert len(public.read_hexaco(folder, checks=["V1", "V2"]).answers) == 13_097
    assert survey.items.loc["EFear8", "text"] == "I love dangerous situations."


def test_spi_has_its_facets_and_ten_criteria(shared):
    survey = public.read_spi(str(shared("data/sapa")))
    assert (survey.answers.shape, survey.people.shape) == ((4000, 135), (4000, 10))
    assert survey.items["facet"].nunique() == 27
    assert_keys_fit_the_answers(survey, "domain")


def test_the_built_in_data_say_that_they_stand_in():
    bfi, hexaco = studies.five_factor_study(), studies.hexaco_study(n_simulated=500)
    assert bfi.answers.shape == (2800, 25)
    assert "stand in" in bfi.stand_in
    assert "Simulated" in hexaco.stand_in
    assert "paper" not in (bfi.source, hexaco.source)
    assert_keys_fit_the_answers(bfi, "domain")


def test_simulated_hexaco_has_six_domains_then_their_facets():
    eigenvalues = np.linalg.eigvalsh(np.corrcoef(simulate_hexaco(3000).answers.T))[::-1]
    assert eigenvalues[5] > 3 * eigenvalues[6]
    assert eigenvalues[23] > 1.3 * eigenvalues[24]


@pytest.fixture
def export(tmp_path):
    table = public.read_bfi().answers.iloc[:60, :6].astype("Int64")
    table["Site"] = ["north"] * 30 + ["south"] * 29 + ["a remark of my own"]
    table.to_csv(tmp_path / "export.csv", index=False)
    return str(tmp_path / "export.csv")


def test_an_item_table_chooses_and_describes_the_items(export, tmp_path):
    (tmp_path / "items.csv").write_text("item,text,scale,key\nA1,I am cold.,A,-1\nA2,,A,1\nA3,,A,1")
    survey = studies.own_study(export, item_table=str(tmp_path / "items.csv"))
    assert survey.items["text"].tolist() == ["I am cold.", "A2", "A3"]
    assert survey.items["key"].tolist() == [-1, 1, 1]
    assert set(survey.files) == {"export.csv", "items.csv"}


def test_a_value_that_few_people_share_is_no_group(export):
    groups = studies.own_study(export, group="site").people["group"]
    assert groups.value_counts().to_dict() == {"north": 30, "south": 29}
    with pytest.raises(InputError, match="Did you mean 'Site'"):
        studies.own_study(export, group="sight")


def test_the_exports_wording_stays_where_the_item_table_has_none(export, tmp_path):
    table = pd.read_csv(export).iloc[:, :3]
    table.columns = pd.MultiIndex.from_arrays([table.columns, ["I am cold.", "I ask.", "I help."]])
    table.to_csv(export, index=False)
    (tmp_path / "items.csv").write_text("item,key\na1,-1\na2,1\na3,1")
    survey = studies.own_study(export, item_table=str(tmp_path / "items.csv"))
    assert survey.items["text"].tolist() == ["I am cold.", "I ask.", "I help."]
    assert survey.items["key"].tolist() == [-1, 1, 1]


def test_codes_for_no_answer_are_no_age_and_no_group(export):
    table = pd.read_csv(export).assign(age=[20, 30, 99] * 20, Site=[1, 2, 99] * 20)
    table.to_csv(export, index=False)
    people = studies.own_study(export, list(table.columns[:6]), missing=[99], group="Site").people
    assert people["age"].max() == 30
    assert set(people["group"].dropna()) == {"1", "2"}
