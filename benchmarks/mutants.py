"""Do the quick tests notice a changed formula?

Usage: python benchmarks/mutants.py [SAMPLE] [SEED]

It makes one small change at a time to the arithmetic and the logic of `stats/` and of `decide`, in
memory, and runs those quick tests of the statistics and the decision that call the changed
function. A mutant is killed if a test fails. It needs `os.fork`.
"""

import ast
import importlib.machinery
import json
import os
import random
import signal
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import pandas  # noqa: F401  (the slow imports are made once, before the forks)
import pytest
import scipy.stats  # noqa: F401
import statsmodels.formula.api  # noqa: F401

ROOT = Path(__file__).parents[1]
SOURCE = ROOT / "src/biasaudit"
TARGETS = [*sorted(SOURCE.glob("stats/*.py")), SOURCE / "audits/core/decide.py"]
TESTS = [
    "tests/stats",
    "tests/audits/test_categories.py",
    "tests/audits/test_decide.py",
    "tests/audits/test_decision.py",
    "tests/audits/test_release_gate.py",
    "tests/speech/test_wer.py",
]
OPTIONS = ["-q", "-x", "-m", "not slow", "-p", "no:cacheprovider", "--assert=plain"]
SECONDS = 300  # after which a mutant is taken to loop for ever
SWAPS = {
    ast.Add: ast.Sub,
    ast.Sub: ast.Add,
    ast.Mult: ast.Div,
    ast.Div: ast.Mult,
    ast.Pow: ast.Mult,
    ast.And: ast.Or,
    ast.Or: ast.And,
    ast.USub: ast.UAdd,
    ast.Lt: ast.GtE,
    ast.LtE: ast.Gt,
    ast.Gt: ast.LtE,
    ast.GtE: ast.Lt,
    ast.Eq: ast.NotEq,
    ast.NotEq: ast.Eq,
}


def sites(tree):
    """Each operator, and each number that one works on, with the function that holds it."""
    seen = set()
    for function in (node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)):
        for node in (node for statement in function.body for node in ast.walk(statement)):
            operator = node.ops[0] if isinstance(node, ast.Compare) else getattr(node, "op", None)
            if node in seen or type(operator) not in SWAPS:
                continue
            seen.add(node)
            yield function.name, node
            for operand in ast.iter_child_nodes(node):
                if isinstance(operand, ast.Constant) and type(operand.value) in (int, float):
                    yield function.name, operand


def mutated(path, number):
    """The file's tree with one change, the function that holds it, and the change in words."""
    tree = ast.parse(path.read_text(encoding="utf-8"))
    function, node = list(sites(tree))[number]
    before = ast.unparse(node)
    if isinstance(node, ast.Constant):
        node.value += 1
    elif isinstance(node, ast.Compare):
        node.ops[0] = SWAPS[type(node.ops[0])]()
    else:
        node.op = SWAPS[type(node.op)]()
    return tree, function, f"{path.name}:{node.lineno}: {before[:70]} -> {ast.unparse(node)[:70]}"


def in_a_fork(job):
    """Whether a job succeeded, in a process that has not yet imported the library."""
    if not (child := os.fork()):
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        signal.alarm(SECONDS)
        os._exit(int(job()))
    return os.waitpid(child, 0)[1] == 0


class Calls:
    """Records which tests call which function, and how long each test takes."""

    def __init__(self):
        self.tests = defaultdict(set)
        self.seconds = {}

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_protocol(self, item):
        called = set()
        sys.settrace(lambda frame, *_: called.add(frame.f_code))
        yield
        sys.settrace(None)
        for code in called:
            self.tests[f"{code.co_filename}:{code.co_name}"].add(item.nodeid)
        return True

    def pytest_runtest_logreport(self, report):
        self.seconds[report.nodeid] = self.seconds.get(report.nodeid, 0) + report.duration


def tests_by_function():
    """The tests that call each function, with the quickest first."""
    with tempfile.NamedTemporaryFile("w+") as file:

        def record():
            signal.alarm(0)
            calls = Calls()
            failed = pytest.main([*OPTIONS, *TESTS], [calls])
            ordered = {key: sorted(own, key=calls.seconds.get) for key, own in calls.tests.items()}
            Path(file.name).write_text(json.dumps(ordered))
            return failed

        if not in_a_fork(record):
            sys.exit("The tests fail without any mutant.")
        return json.load(file)


def survives(path, tree, tests):
    def run():
        loader = importlib.machinery.SourceFileLoader
        usual = loader.get_code
        code = compile(tree, path, "exec")
        loader.get_code = lambda own, name: code if own.path == str(path) else usual(own, name)
        return pytest.main([*OPTIONS, *tests])

    return not tests or in_a_fork(run)


def main(size=200, seed=0):
    os.chdir(ROOT)
    everything = [
        (path, number)
        for path in TARGETS
        for number, _ in enumerate(sites(ast.parse(path.read_text(encoding="utf-8"))))
    ]
    tests = tests_by_function()
    killed = 0
    for path, number in random.Random(seed).sample(everything, size):
        tree, function, change = mutated(path, number)
        if survives(path, tree, tests.get(f"{path}:{function}")):
            print("survived", change, flush=True)
        else:
            killed += 1
    print(f"Killed {killed} of a sample of {size}, from {len(everything)} mutants.")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
