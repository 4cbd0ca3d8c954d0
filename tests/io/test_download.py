import pytest

import biasaudit as ba
from biasaudit.io import download
from biasaudit.text.pipelines import SMALL, pipeline_folder


@pytest.fixture
def cut_off(monkeypatch, tmp_path):
    def fetch(name, version, sha256, target):
        target.mkdir()
        (target / "half").touch()
        raise OSError("the connection was lost")

    monkeypatch.setenv("BIASAUDIT_CACHE", str(tmp_path))
    monkeypatch.setattr(download, "_fetch", fetch)
    monkeypatch.setattr("biasaudit.text.pipelines.find_spec", lambda name: None)


@pytest.mark.usefixtures("cut_off")
def test_an_interrupted_download_leaves_nothing_and_says_how_to_supply_a_pipeline(tmp_path):
    with pytest.raises(ba.InputError, match=r"connection was lost.*--pipeline"):
        pipeline_folder.__wrapped__(SMALL)
    assert not list(tmp_path.iterdir())
