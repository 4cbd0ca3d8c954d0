"""Find spaCy's English pipelines, or fetch them once."""

from functools import cache
from importlib.util import find_spec
from pathlib import Path

from biasaudit.errors import InputError
from biasaudit.io.download import conda_package

SMALL, LARGE = "en_core_web_sm", "en_core_web_lg"
_VERSION = "3.8.0"
_SHA256 = {
    SMALL: "27649bd0e680285e186c71d8e3e7ac393a6ead2b857b5fb45e391579280e4121",
    LARGE: "7f327ddbca8c1a72d9e2540dfdb11c1a6a0d2303b56d0f0f9420a8c8565850c5",
}
_YOUR_OWN = {
    SMALL: "pass your own as Annotator(pipeline) or --pipeline",
    LARGE: "pass your own vectors as vectors= or --vectors",
}


@cache
def pipeline_folder(name: str) -> Path:
    """The folder of a pipeline: a given path, an installed package, or the cached download."""
    if (Path(name) / "config.cfg").is_file():
        return Path(name)
    spec = find_spec(name) if name.isidentifier() else None
    if spec and spec.origin and (found := sorted(Path(spec.origin).parent.glob("*/config.cfg"))):
        return found[-1].parent
    if name not in _SHA256:
        raise InputError(f'"{name}" is neither an installed spaCy pipeline nor the folder of one.')
    try:
        package = conda_package(f"spacy-model-{name}", _VERSION, _SHA256[name])
    except OSError as error:
        raise InputError(
            f"spaCy's pipeline {name} is not installed and could not be fetched ({error}). "
            f"Go online once, or run `python -m spacy download {name}`, or {_YOUR_OWN[name]}."
        ) from None
    return package / "site-packages" / name / f"{name}-{_VERSION}"
