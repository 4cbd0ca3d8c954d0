import asyncio
from types import SimpleNamespace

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


def download_from(monkeypatch, tmp_path, listed, received, wait=0):
    async def query(*given, **named):
        await asyncio.sleep(wait)
        return [[SimpleNamespace(url="a package", sha256=bytes.fromhex(listed))]]

    async def fetch(*given):
        return bytes.fromhex(received), None

    monkeypatch.setattr("rattler.Gateway.query", query)
    monkeypatch.setattr("rattler.package_streaming.download_and_extract", fetch)
    monkeypatch.setattr(download, "_ANSWER_WITHIN", 0.2)
    asyncio.run(download._download("name", "1", "aa", str(tmp_path / "package")))


@pytest.mark.parametrize(
    ("listed", "received", "wait", "message"),
    [
        ("bb", "aa", 0, "lists no name 1 with the expected checksum"),
        ("aa", "bb", 0, "download does not have the expected checksum"),
        ("aa", "aa", 60, "check your proxy"),
    ],
)
def test_a_wrong_checksum_or_silence_ends_it(
    monkeypatch, tmp_path, listed, received, wait, message
):
    download_from(monkeypatch, tmp_path, "aa", "aa")
    with pytest.raises(OSError, match=message):
        download_from(monkeypatch, tmp_path, listed, received, wait)
