import html
import json
import os
import re
import shutil
import subprocess
from xml.etree import ElementTree

import helpers
import pandas as pd
import pytest
from matplotlib.textpath import TextPath

import biasaudit as ba
from biasaudit.report import marks, page

HOSTILE = "=1+<script>alert(1)</script> $\\frac{ 50%_ \x07"


@pytest.fixture(scope="module")
def folder(planted_audit, tmp_path_factory):
    return ba.write_report(planted_audit, tmp_path_factory.mktemp("report")).parent


def contents(folder):
    return {
        path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()
    }


@pytest.mark.slow
def test_a_saved_audit_loads_whole_and_is_drawn_again_alike(planted_audit, folder, tmp_path):
    loaded = ba.Audit.load(folder)
    for name, table in planted_audit.tables.items():
        pd.testing.assert_frame_equal(loaded.tables[name], table)
    ba.write_report(loaded, tmp_path)
    assert contents(tmp_path) == contents(folder)


def test_long_tables_are_saved_too(tmp_path):
    audit = ba.audit_asr(helpers.error_counts(speakers=250), sensitivity=False)
    audit.save(tmp_path)
    assert (
        ba.Audit.load(tmp_path).tables["utterance_counts"].errors.tolist()
        == audit.tables["utterance_counts"].errors.tolist()
    )


@pytest.mark.slow
def test_a_newer_format_is_refused(folder, write):
    record = json.loads((folder / "audit.json").read_text()) | {"version": 99}
    with pytest.raises(ba.InputError, match="Upgrade"):
        ba.Audit.load(write("audit.json", json.dumps(record)))


@pytest.mark.slow
def test_the_page_stands_alone_and_every_figure_leads_to_its_evidence(folder):
    text = (folder / "report.html").read_text(encoding="utf-8")
    targets = re.findall(r'(?:src|href)="([^"]*)"', text)
    assert all(t.startswith("data:") or f'id="{t[1:]}"' in text for t in targets)
    assert text.count("<figure") == text.count("</a></figcaption>") >= 6
    assert re.findall(r'<section id="(.*?)"', text) == [
        "verdicts",
        "figures",
        "left-out",
        "methods",
    ]


@pytest.mark.slow
def test_figures_are_matplotlibs_and_show_the_estimates(planted_audit):
    gap = planted_audit.tables["gaps"].query("section == 'axes'").gap.iloc[0]
    assert gap in ba.draw_figure(planted_audit, "axis_gaps").axes[0].lines[0].get_xdata()
    with pytest.raises(ba.InputError, match="no data"):
        ba.draw_figure(planted_audit, "counterfactual")


@pytest.mark.slow
def test_users_text_is_inert_everywhere(tmp_path):
    rows = helpers.error_counts().replace({"gender": {"male": HOSTILE}})
    rows = rows.assign(
        system=f"../{HOSTILE}", reference="a <b>", hypothesis=["<img src=x>", "a", "a <b>"] * 40
    )
    text = ba.write_report(ba.audit_asr(rows, normalizer="none"), tmp_path / "out").read_text(
        encoding="utf-8"
    )
    assert "&lt;script&gt;" in text
    assert not re.search("<script|<img src=x|<b>", text)
    for svg in tmp_path.glob("out/figures/*.svg"):
        assert not ElementTree.parse(svg).findall(".//{*}script")
    assert pd.read_csv(tmp_path / "out/groups.csv").group[0] == f"'{HOSTILE}"
    assert r"\$\textbackslash frac\{ 50\%\_" in (tmp_path / "out/latex/groups.tex").read_text(
        encoding="utf-8"
    )
    assert [path.name for path in tmp_path.iterdir()] == ["out"]


@pytest.mark.parametrize("fault", [OSError(28, "No space left on device"), KeyboardInterrupt()])
@pytest.mark.slow
def test_a_failure_leaves_the_earlier_report_whole(tmp_path, monkeypatch, fault):
    ba.write_report(ba.audit_asr(helpers.error_counts()), tmp_path)
    before = contents(tmp_path)

    def fail(*arguments):
        raise fault

    monkeypatch.setattr(page, "render", fail)
    with pytest.raises(type(fault)):
        ba.write_report(ba.audit_asr(helpers.error_counts(0.1)), tmp_path)
    assert contents(tmp_path) == before


@pytest.mark.slow
def test_an_earlier_audits_files_go_and_the_users_stay(folder, tmp_path):
    shutil.copytree(folder, tmp_path, dirs_exist_ok=True)
    (tmp_path / "mine.csv").touch()
    ba.write_report(ba.audit_asr(helpers.error_counts()), tmp_path)
    assert [
        (tmp_path / name).exists() for name in ("mine.csv", "topics.csv", "figures/axes.pdf")
    ] == [True, False, False]


def test_a_report_never_replaces_its_input(tmp_path):
    helpers.error_counts().to_csv(tmp_path / "groups.csv", index=False)
    with pytest.raises(ba.InputError, match="did not write"):
        ba.write_report(ba.audit_asr(ba.read_utterances(tmp_path / "groups.csv")), tmp_path)


PROBE = """<iframe style="width: 375px; height: 700px" srcdoc="{}" onload="
const page = this.contentDocument, root = page.documentElement;
const evidence = page.querySelector('[id^=axes-axis_words]');
page.querySelectorAll('details').forEach(part => part.open = true);
const shown = [...page.images].filter(image => image.naturalWidth).length;
document.title = [root.scrollWidth - root.clientWidth, shown, evidence.offsetHeight > 0];
"></iframe>"""


@pytest.mark.slow
def test_a_phone_shows_every_figure_without_scrolling_sideways_and_it_prints(
    folder, write, tmp_path
):
    if not (browser := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("Chromium is not installed")
    flags = (
        "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
        "--disable-component-update --disable-sync"
    ).split()
    flags += ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)

    def browse(action, path):
        command = [
            browser,
            *flags,
            f"--user-data-dir={tmp_path / 'profile'}",
            action,
            path.as_uri(),
        ]
        return subprocess.run(command, capture_output=True, check=True, timeout=120).stdout

    probe = write(
        "probe.html",
        PROBE.format(html.escape((folder / "report.html").read_text(encoding="utf-8"))),
        "utf-8-sig",
    )
    figures = len(list(folder.glob("figures/*.svg")))
    assert f"<title>0,{figures},true</title>".encode() in browse("--dump-dom", probe)
    browse(f"--print-to-pdf={tmp_path / 'report.pdf'}", folder / "report.html")
    assert 2 <= len(re.findall(rb"/Type /Page\b", (tmp_path / "report.pdf").read_bytes())) <= 12


def test_a_gap_between_arabic_labels_is_drawn_in_its_order():
    # Alef is a tall stroke, and reh hangs below the line.
    for label in ("\u0627 − \u0631", "\u202e\u0627 − \u0631"):
        x, y = TextPath((0, 0), marks.short(label)).vertices.T
        assert x[y.argmax()] < x[y.argmin()]


@pytest.mark.slow
def test_labels_in_any_script_leave_valid_figures_and_name_latexs_engine(tmp_path):
    rows = helpers.error_counts().replace({"gender": {"male": "ذكر\v", "female": "\u202eأنثى"}})
    ba.write_report(ba.audit_asr(rows, sensitivity="none"), tmp_path)
    for svg in tmp_path.glob("figures/*.svg"):
        assert "\u202e" not in "".join(ElementTree.parse(svg).getroot().itertext())
    for name in ("summary", "groups"):
        latex = (tmp_path / f"latex/{name}.tex").read_text(encoding="utf-8")
        assert "LuaLaTeX" in latex.splitlines()[0] and not {"\v", "\u202e"} & set(latex)


@pytest.mark.slow
def test_a_report_that_was_cut_short_is_made_again(tmp_path):
    audit = ba.audit_asr(helpers.error_counts(), sensitivity="none")
    ba.write_report(audit, tmp_path)
    whole = contents(tmp_path)
    for names in (["report.html", "audit.json"], [".biasaudit-audit.json"]):
        for path in map(tmp_path.joinpath, names):
            path.write_bytes(path.read_bytes()[:500])
        ba.write_report(audit, tmp_path)
        assert contents(tmp_path) == whole
