"""A table's LaTeX compiles whatever its labels are, or says which engine it needs."""

import shutil
import subprocess

import pandas as pd
import pytest

from biasaudit.report.latex import write_latex

LATIN = ["a\vb", "x\u202ey", "bell\a", "Zoë’s", "[1] * 50% & $_#{}", r"\input x ~ ^^M <|>"]
DOCUMENT = r"""\documentclass{article}\usepackage{booktabs}
\begin{document}\input{table}\end{document}"""


def latex_of(labels, folder):
    write_latex(pd.DataFrame({"a_label": labels, "gap": -0.5}), folder / "table.tex")
    return (folder / "table.tex").read_text(encoding="utf-8")


def test_control_characters_go_and_another_script_names_its_engine(tmp_path):
    latex = latex_of(LATIN, tmp_path)
    assert "a b &" in latex and "xy &" in latex and "LuaLaTeX" not in latex
    assert "LuaLaTeX or XeLaTeX" in latex_of(["أنثى"], tmp_path).splitlines()[0]


@pytest.mark.slow
@pytest.mark.parametrize(("engine", "labels"), [("pdflatex", []), ("lualatex", ["أنثى", "女性"])])
def test_it_compiles(engine, labels, write, tmp_path):
    if not shutil.which(engine):
        pytest.skip(f"{engine} is not installed")
    latex_of(LATIN + labels, tmp_path)
    command = [engine, "-interaction=nonstopmode", write("paper.tex", DOCUMENT)]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, errors="replace")
    assert done.returncode == 0, done.stdout[-1000:]
