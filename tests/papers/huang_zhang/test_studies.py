from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from traitlab.core.errors import InputError
from traitlab.data import public
from traitlab.papers.huang_zhang import studies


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


def serve(monkeypatch, table, codebook):
    """Put a made-up file in the place of a download."""
    data = table.to_csv(sep="\t", index=False).encode()
    source = SimpleNamespace(data=data, codebook=codebook, files={})
    monkeypatch.setattr(public, "fetch", lambda *_: source)


def test_a_made_up_big5_file_keeps_everyone_and_namibia(monkeypatch):
    table = pd.DataFrame([[0] * 50, [1] * 50, [5] * 50], columns=public.item_keys("big5").index)
    table = table.assign(country=["NA", "(nu", "US"], age=[20, 1990, 30], gender=[1, 2, 0])
    serve(monkeypatch, table, "")
    survey = public.read_big5("somewhere")
    assert survey.answers.isna().all(axis=1).tolist() == [True, False, False]
    assert survey.people["group"].fillna("").tolist() == ["Africa", "", "North America"]
    assert survey.people["age"].max() == 30


def test_a_made_up_hexaco_file_is_filtered_and_gets_its_texts_by_name(monkeypatch):
    table = pd.DataFrame(4, range(3), public.item_keys("hexaco").index)
    table = table.assign(V1=[7, 7, 6], V2=[7, 1, 7], country="US", elapse=["9", "text", "9"])
    serve(monkeypatch, table, "EFear8\tThe eighth.\nEFear1 The first.")
    assert public.read_hexaco("somewhere").answers.shape == (2, 240)
    survey = public.read_hexaco("somewhere", checks=["V1", "V2"])
    assert len(survey.answers) == 1
    assert survey.items["text"][["EFear1", "EFear8"]].tolist() == ["The first.", "The eighth."]


def test_a_made_up_spi_folder_keeps_a_facets_own_keys(tmp_path):
    criteria = "age,sex,health,p1edu,p2edu,education,wellness,exer,smoke,ER"
    (tmp_path / "spi.csv").write_text(f"{criteria},q_1,q_2\n{'1,' * 10}2,5")
    (tmp_path / "spi_keys.csv").write_text("scale,item,key\nNeuro,q_1,-1\nCalm,q_1,1\nCalm,q_2,-1")
    (tmp_path / "spi_dictionary.csv").write_text("variable,item\nq_1,Relax.\nq_2,Fret.")
    survey = public.read_spi(str(tmp_path))
    assert survey.people.shape == (1, 10)
    assert survey.items.loc["q_1"].tolist() == ["I relax.", "Neuroticism", "Calm", -1, 1]


def test_the_built_in_data_say_that_they_stand_in():
    bfi, hexaco = studies.five_factor_study(), studies.hexaco_study(n_simulated=500)
    assert bfi.answers.shape == (2800, 25)
    assert "stand in" in bfi.stand_in
    assert "Simulated" in hexaco.stand_in
    assert "paper" not in (bfi.source, hexaco.source)
    assert_keys_fit_the_answers(bfi, "domain")


def test_simulated_hexaco_has_six_domains_then_their_facets():
    eigenvalues = np.linalg.eigvalsh(np.corrcoef(studies.simulate_hexaco(3000).answers.T))[::-1]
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


def test_a_code_for_no_answer_in_the_items_does_not_erase_group_0(export):
    table = pd.read_csv(export).assign(Site=[0, 1, 2] * 20, education=[0, 1, 2, 3] * 15)
    table.to_csv(export, index=False)
    people = studies.own_study(export, list(table.columns[:6]), missing=[0], group="Site").people
    assert people["group"].value_counts().to_dict() == {"0": 20, "1": 20, "2": 20}
    assert people["education"].notna().all()


def test_criteria_keep_only_what_a_regression_can_use(export):
    table = pd.read_csv(export).assign(age=[20, 30, 1990] * 20, gender=[1, 2, 1, 2, 3] * 12)
    table.to_csv(export, index=False)
    people = studies.own_study(export, list(table.columns[:6])).people
    assert people.max().to_dict() == {"age": 30, "gender": 2}
