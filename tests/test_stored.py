"""Files that version 0.1.0 saved keep opening. Its ratings, ledger and key: see items/fielding."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

import traitlab as tl
from traitlab.workflow.batch import runner

STORED = Path(__file__).with_name("stored")


def test_a_discovery_scores_simulated_people_as_it_did():
    found = tl.load_discovery(STORED / "discovery.zip")
    saved = pd.read_csv(STORED / "discovery_scores.csv")
    assert found.n_factors == 2
    pd.testing.assert_frame_equal(found.scores(saved), saved[["F1", "F2"]], atol=1e-5)


def test_a_tuned_writer_keeps_its_record_and_writes():
    writer = tl.open_writer(STORED / "writer")
    assert (writer.recipe, writer.settings["steps"], writer.losses.shape) == ("keyed", 60, (61, 2))
    assert writer.label_accuracy == pytest.approx(0.532258)
    samples = tl.generate_items(writer, "Anxiety", 3)
    assert samples["construct"].tolist() == ["Anxiety"] * 3
    assert samples["text"].str.len().gt(0).all()


def test_a_run_folder_keeps_its_manifest_and_findings(tmp_path):
    out = shutil.copytree(STORED / "run", tmp_path / "run")
    manifest = json.loads((out / "manifest.json").read_bytes())
    (out / "manifest.json").unlink()
    runner._write_manifest(out)
    rewritten = json.loads((out / "manifest.json").read_bytes())
    assert rewritten | {"platform": ""} == manifest | {"platform": ""}
    assert "paper_steps = 4" in tl.write_report(out).read_text(encoding="utf-8")
