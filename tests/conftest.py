import os
import shutil
import sys
from pathlib import Path

import helpers
import pytest
from hypothesis import HealthCheck, settings

import biasaudit as ba

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=40,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems():
    """Remove SpeechBrain's lazy modules, which raise when hypothesis looks through sys.modules."""
    for name, module in list(sys.modules.items()):
        if type(module).__module__ == "speechbrain.utils.importutils":
            del sys.modules[name]


@pytest.fixture(scope="session")
def data():
    folder = Path(os.environ.get("BIASAUDIT_TEST_DATA", Path(__file__).parents[2] / "shared/data"))
    if not folder.is_dir():
        pytest.skip("the public test data is absent: set BIASAUDIT_TEST_DATA")
    return folder.resolve()


@pytest.fixture
def write(tmp_path):
    """Write text or bytes to a new file, and return its path."""

    def write(name, content, encoding="utf-8"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode(encoding))
        return path

    return write


@pytest.fixture(scope="session")
def planted_audit():
    return helpers.audit_of(helpers.Planter(planted=True))


@pytest.fixture(scope="session")
def few_speakers(data, tmp_path_factory):
    """A LibriSpeech folder with one utterance each by three women and three men."""
    source, folder = data / "LibriSpeech", tmp_path_factory.mktemp("LibriSpeech")
    shutil.copy(source / "SPEAKERS.TXT", folder)
    corpus = ba.read_corpus(source / "test-clean").drop_duplicates("speaker")
    for row in corpus.groupby("gender").head(3).itertuples():
        (place := folder / "test-clean" / row.speaker / row.chapter).mkdir(parents=True)
        shutil.copy(row.audio, place)
        (place / f"{row.speaker}-{row.chapter}.trans.txt").write_text(f"{row.id} {row.reference}")
    return folder
