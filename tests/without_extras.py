"""A pytest plugin for a base install: a test that needs a package which it lacks is skipped."""

import pytest

OPTIONAL = (
    "accelerate dask distributed gensim httpx2 huggingface_hub openai safetensors sentencepiece "
    "speechbrain tokenizers torch torchaudio transformers"
).split()


def skip_for(error, report):
    while error and not isinstance(error, ModuleNotFoundError):
        error = error.__cause__
    if error and error.name in OPTIONAL:
        report.outcome = "skipped"
        report.longrepr = (__file__, 0, f"{error.name} is not installed")
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(call):
    error = call.excinfo and call.excinfo.value
    if hasattr(error, "exc_info"):  # a doctest wraps what it raised
        error = error.exc_info[1]
    return skip_for(error, (yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    report = yield
    return skip_for(report.call.excinfo.value, report) if report.failed else report
