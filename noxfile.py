"""The project's checks. `nox` runs lint, tests and docs; `nox --list` shows the others."""

import sys
import tempfile
from pathlib import Path

import nox

nox.options.sessions = ["lint", "tests", "docs"]
ROOT = Path(__file__).parent
EXTRAS = {
    "openai": "openai",
    "transformers": "transformers",
    "speechbrain": "speechbrain",
    "dask": "distributed",
}
BENCHMARK_ARGUMENTS = {"findings": ["out/findings"]}


def install(session, extras):
    if session.venv_backend != "none":
        session.install("-e", f".[{extras}]")


@nox.session
def lint(session):
    """ruff on all code, strict mypy on the source, and import-linter on the rooms."""
    install(session, "all,lint")
    session.run("ruff", "check", ".")
    session.run("ruff", "format", "--check", ".")
    session.run("mypy")
    session.run("lint-imports")


@nox.session
def tests(session):
    """The tests, on the newest dependencies."""
    install(session, "test")
    session.run("pytest", *session.posargs)


@nox.session(python=["3.11", "3.14"], venv_backend="micromamba|conda|uv")
def quick(session):
    """The README's first command and the quick tests, on the oldest and the newest Python.

    No extra is installed, and a test that needs one is skipped.
    """
    session.install("-e", ".[test-base]")
    session.run("biasaudit", "demo", "--quiet", "--out", session.create_tmp())
    options = ["-m", "not slow", "-p", "without_extras", *session.posargs]
    session.run("pytest", *options, env={"PYTHONPATH": str(ROOT / "tests")})


@nox.session(venv_backend="uv")
def oldest(session):
    """The tests, on the oldest dependencies that pyproject.toml allows."""
    session.install("--resolution", "lowest-direct", "-e", ".[test]")
    session.run("pytest", *session.posargs)


@nox.session
def docs(session):
    """Build the manual into site/. A warning is a failure."""
    install(session, "docs")
    session.run("mkdocs", "build", "--strict", env={"NO_MKDOCS_2_WARNING": "1"})


@nox.session
def benchmarks(session):
    """All the benchmarks, or one: nox -s benchmarks -- speed wer."""
    install(session, "all,bench")
    scripts = [
        path.stem
        for path in sorted(ROOT.glob("benchmarks/*.py"))
        if path.stem not in ("common", "mutants")
    ]
    everything = [[name, *BENCHMARK_ARGUMENTS.get(name, [])] for name in scripts]
    for name, *arguments in [session.posargs] if session.posargs else everything:
        session.run("python", f"benchmarks/{name}.py", *arguments)


@nox.session
def mutants(session):
    """Plant faults in the source, one at a time, and see that the tests catch each."""
    install(session, "test")
    session.run("python", "benchmarks/mutants.py", *session.posargs)


@nox.session
def package(session):
    """Install the wheel, the sdist and the git URL as a user would, each with an empty cache."""
    session.install("build")
    with tempfile.TemporaryDirectory() as folder, session.chdir(folder):
        session.run("python", "-m", "build", "--outdir", "dist", ROOT, silent=True)
        for number, source in enumerate([*sorted(Path("dist").iterdir()), f"git+{ROOT.as_uri()}"]):

            def python(*arguments, number=number):
                env = {"BIASAUDIT_CACHE": f"cache{number}"}
                session.run(f"env{number}/bin/python", *arguments, env=env, external=True)

            session.run(sys.executable, "-m", "venv", f"env{number}", external=True)
            python("-m", "pip", "install", "--quiet", source)
            python("-c", "import importlib.util as u; assert not u.find_spec('torch')")
            python("-m", "biasaudit", "demo", "--quiet", "--out", f"out{number}")
        python("-m", "pip", "install", "--quiet", "mypy", "pandas-stubs")
        python("-m", "mypy", "--strict", *sorted(ROOT.glob("examples/*_study.py")))
        for extra, module in EXTRAS.items():
            python("-m", "pip", "install", "--quiet", f"{ROOT}[{extra}]")
            python("-c", f"import {module}; from biasaudit import *")
