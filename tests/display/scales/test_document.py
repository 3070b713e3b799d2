import re

import docx
import matplotlib as mpl
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

import traitlab as tl
from traitlab.display.scales import plot_information, plot_path_diagram

ODD = '<w:b/> & "{x}" *so* $5\x0b'


def read(path):
    document = docx.Document(path)
    cells = [[[cell.text for cell in row.cells] for row in table.rows] for table in document.tables]
    text = "\n".join(paragraph.text for paragraph in document.paragraphs).replace("\xa0", " ")
    return document, text, cells


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    survey = tl.read_bfi()
    items = survey.items[survey.items.index.str.match("C|N")].copy()
    items.loc["C1", "text"] = ODD
    people = survey.people[:600]
    result = tl.validate(survey.answers[:600], items, people.group, people[["age"]], bootstrap=20)
    style = dict(mpl.rcParams)
    path = result.write_docx(tmp_path_factory.mktemp("paper") / "a.docx", note="A demonstration")
    assert dict(mpl.rcParams) == style
    return result, *read(path)


def test_the_file_holds_the_results(written):
    result, document, text, tables = written
    assert all(verdict in text for verdict in result.verdicts.verdict)
    omega = f"{result.reliability.omega.Neuroticism:.2f}"[1:]
    assert any(row[0] == "Neuroticism" and row[7].startswith(omega) for row in tables[3])
    assert f"χ²(34) = {result.model.fit['chisq.scaled']:.1f}" in text
    assert len(document.inline_shapes) == 3
    assert "A demonstration" in document.sections[0].header.paragraphs[0].text
    assert tables[0][2][1] == ODD.replace("\x0b", " ")


def test_every_table_figure_and_source_is_both_cited_and_present(written):
    before, _, after = written[2].partition("\nReferences\n")
    labels = r"(?:Table|Figure) \d+"
    assert set(re.findall(labels, before)) == set(re.findall(labels, after))
    cited = set(re.findall(r"([A-Z][\w]+)(?: & \w+| et al\.)?, (\d{4})[;)]", before))
    assert cited == set(re.findall(r"^(\w+), .*?\((\d{4})\)\.", after, re.M)) != set()


@pytest.mark.parametrize("size", [1, 2, 5])
def test_scales_of_noise_get_a_file_without_gaps(size, tmp_path):
    answers = pd.DataFrame(np.random.default_rng(size).integers(1, 6, (200, size)))
    result = tl.validate(
        answers, pd.DataFrame({"domain": "S", "key": 1}, answers.columns), bootstrap=5
    )
    _, text, tables = read(result.write_docx(tmp_path / "a.docx"))
    assert not re.search(r"\b(nan|None|inf)\b", text + str(tables)) and "—" not in text
    assert "invariance" not in text


def test_a_failed_write_keeps_the_old_file(written, tmp_path):
    path = tmp_path / "answers.csv"
    path.write_text("kept")
    with pytest.raises(tl.InputError, match="ends in"):
        written[0].write_docx(path)
    assert path.read_text() == "kept"


def test_figures_show_the_models_numbers(written):
    model, graded = written[0].model, written[0].scales["Neuroticism"].irt
    labels = [label.get_text() for label in plot_path_diagram(model).texts]
    assert {f"{loading:.2f}"[1:] for loading in model.loadings.sum(axis=1)} <= set(labels)
    assert f"{model.factor_correlations.iloc[0, 1]:.2f}".replace("-0", "−") in labels
    theta, height = plot_information(graded).axes[0].lines[5].get_data()
    np.testing.assert_allclose(height, graded.information(theta))
    plt.close("all")
