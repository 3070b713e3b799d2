import json
import os
import shutil

import huggingface_hub
import pytest

from traitlab.core.errors import InputError
from traitlab.core.files import sha256
from traitlab.items import pretrained
from traitlab.items.prediction.judge import MODEL
from traitlab.items.prediction.predictor import ENCODERS
from traitlab.items.writing.tuning import DEFAULT_WRITER, GPT2


@pytest.fixture
def copy(tmp_path):
    return shutil.copytree(pretrained.locate("tiny"), tmp_path / "model")


@pytest.fixture
def hub(copy, monkeypatch):
    """A hub whose first download stopped before the tokenizer. It lists the revisions asked for."""
    whole, state = pretrained.locate("tiny"), {"online": True, "revisions": set()}
    (copy / "tokenizer.json").unlink()

    def download(repo_id, revision, local_files_only=False, dry_run=False, **_):
        state["revisions"].add(revision)
        if local_files_only:
            return copy
        if not state["online"]:
            raise ConnectionError
        if dry_run:
            return [type("File", (), {"file_size": 3e6, "will_download": True})]
        return shutil.copytree(whole, copy, dirs_exist_ok=True)

    monkeypatch.setattr(huggingface_hub, "snapshot_download", download)
    return state


def test_every_default_model_has_a_tested_revision():
    assert {MODEL, *ENCODERS, DEFAULT_WRITER, GPT2} <= pretrained.REVISIONS.keys()


def test_a_half_finished_download_is_resumed_at_the_pinned_revision(hub, capsys):
    assert (pretrained.locate(GPT2) / "tokenizer.json").exists()
    assert hub["revisions"] == {pretrained.REVISIONS[GPT2]}
    assert f"Downloading {GPT2} (3 MB)" in capsys.readouterr().err


def test_without_a_connection_the_missing_file_is_named(hub):
    hub["online"] = False
    with pytest.raises(InputError, match=r"still lacks tokenizer\.json.*resumes the download"):
        pretrained.locate(GPT2)


def test_weights_cut_short_or_a_missing_shard_are_named(copy):
    os.truncate(copy / "model.safetensors", 50_000)
    with pytest.raises(InputError, match=r"lacks model\.safetensors"):
        pretrained.locate(copy)
    shards = {"weight_map": {"wte": "model-2.safetensors"}}
    (copy / "model.safetensors.index.json").write_text(json.dumps(shards))
    with pytest.raises(InputError, match=r"lacks model-2\.safetensors"):
        pretrained.locate(copy)


def test_a_cached_models_file_is_named_by_its_hash():
    weights = pretrained.locate(GPT2) / "model.safetensors"
    assert sha256(weights) == sha256(weights.resolve())
