import numpy as np
import pytest

from biasaudit.adapters.embedding import embed

pytest.importorskip("transformers")
pytestmark = pytest.mark.slow


def test_a_translation_is_nearer_than_another_sentence():
    texts = ["The baker opened her shop.", "La panadera abrió su tienda.", "It rained at sea.", ""]
    vectors = embed(texts)
    assert np.linalg.norm(vectors, axis=1) == pytest.approx(1, abs=1e-5)
    assert vectors[0] @ vectors[1] > 0.8 > 0.3 > vectors[0] @ vectors[2]
    assert embed(texts[2:3])[0] == pytest.approx(vectors[2], abs=1e-4)
    assert embed([]).shape == (0, 384)


def test_the_end_of_a_long_text_is_read():
    start = "The baker opened her shop. " * 40
    bread, storm, sea = embed([start, start + "A storm sank the ship. " * 80, "A ship sank."])
    assert storm @ sea > bread @ sea + 0.3
