"""A notebook, its widget, the form and the report in a browser. Screenshots stay in tmp_path."""

import json
import os
import re
import secrets
import shutil
import socket
import subprocess
import sys
import time

import nbformat
import pandas as pd
import pytest

from traitlab.items.fielding import questionnaire, ratings
from traitlab.workflow import parameters
from traitlab.workflow.outputs.report import write_report

pytestmark = pytest.mark.slow
playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect

TEXTS = ["I owe $5 or $10, <script>alert(1)</script>", "=SUM(A1) is $1 <b>or</b> $2, ${x} [[x]]"]
ITEMS = pd.DataFrame({"id": ["m1", "m2"], "text": TEXTS, "construct": "Thrift", "key": 1})
PATIENCE = 600  # seconds
QUIET = "gpu quic background-networking component-update sync"


@pytest.fixture
def page():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on the PATH")
    with playwright.sync_playwright() as driver:
        flags = [f"--disable-{feature}" for feature in QUIET.split()]
        browser = driver.chromium.launch(executable_path=chromium, args=flags)
        page = browser.new_page(viewport={"width": 1100, "height": 900})
        page.set_default_timeout(PATIENCE * 1000)
        expect.set_options(timeout=PATIENCE * 1000)
        yield page
        browser.close()


@pytest.fixture
def lab(page, tmp_path):
    """Serve `tmp_path` on loopback, and give the address of its notebook rate.ipynb."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    token = secrets.token_hex()
    private = {f"JUPYTER_{kind}_DIR": str(tmp_path / f".{kind}") for kind in ("CONFIG", "DATA")}
    # Left to itself, JupyterLab renders only the cells in view.
    settings = tmp_path / ".CONFIG/lab/user-settings/@jupyterlab/notebook-extension"
    settings.mkdir(parents=True)
    (settings / "tracker.jupyterlab-settings").write_text(json.dumps({"windowingMode": "none"}))
    options = f"""--no-browser --allow-root --ip=127.0.0.1 --port={port} --port-retries=0
        --LabApp.extension_manager=readonly
        --LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"""
    server = subprocess.Popen(
        [sys.executable, "-m", "jupyterlab", *options.split()],
        cwd=tmp_path,
        env=os.environ | private | {"JUPYTER_TOKEN": token},
    )
    try:
        deadline = time.monotonic() + PATIENCE
        while not list((tmp_path / ".DATA").glob("runtime/jpserver-*.json")):
            assert server.poll() is None and time.monotonic() < deadline, "JupyterLab did not start"
            time.sleep(0.2)
        yield f"http://127.0.0.1:{port}/lab/tree/rate.ipynb?token={token}"
    finally:
        server.terminate()
        server.wait()


def run_all_cells(page):
    """Run the open notebook from the menu, and wait until its last cell is done."""
    expect(page.locator("#jp-main-statusbar")).to_contain_text("| Idle")
    page.get_by_role("menuitem", name="Run", exact=True).click()
    page.locator(".lm-Menu").get_by_text("Run All Cells", exact=True).click()
    last = page.locator(".jp-CodeCell").last.locator(".jp-InputPrompt")
    errors = page.locator(".jp-OutputArea-output", has_text="Traceback")
    expect(last.filter(has_text=re.compile(r"\d")).or_(errors).first).to_be_attached()
    assert errors.all_inner_texts() == []


def test_a_judge_runs_notebook_08_rates_an_item_and_opens_the_report(page, lab, tmp_path):
    (source,) = parameters.notebooks(["08"])
    notebook = nbformat.read(source, 4)
    (cell,) = [c for c in notebook.cells if "parameters" in c.metadata.get("tags", [])]
    values = parameters.defaults(source) | parameters.profile("smoke") | {"out": "run"}
    cell.source = "\n".join(f"{name} = {values[name]!r}" for name in parameters.defaults(source))
    for cell in notebook.cells:
        if cell.cell_type == "code":
            cell.update(outputs=[], execution_count=None)
    nbformat.write(notebook, tmp_path / "rate.ipynb")

    page.goto(lab)
    run_all_cells(page)
    widget = page.locator(".jp-OutputArea .widget-vbox")
    widget.get_by_label("Judge").select_option("judge1")
    widget.get_by_role("button", name="Marks the trait").click()
    expect(widget).to_contain_text(re.compile(r"1 of \d+ rated and saved"))
    widget.evaluate("widget => widget.scrollIntoView({block: 'center'})")
    page.screenshot(path=tmp_path / "notebook.png")
    saved = ratings.read_rows(tmp_path / "run" / "ratings", "judge1")
    assert saved["rating"].dropna().tolist() == [1]

    page.goto(write_report(tmp_path / "run").as_uri())
    page.screenshot(path=tmp_path / "report.png", full_page=True)
    widths = page.locator("img").evaluate_all("images => images.map(i => i.naturalWidth)")
    assert len(widths) == len(list(tmp_path.glob("run/figures/*.png"))) > 0
    assert all(widths), "a figure did not load"


def test_the_widget_and_the_report_show_every_item_as_typed(page, lab, tmp_path):
    ITEMS.to_json(tmp_path / "items.json")
    cell = nbformat.v4.new_code_cell(
        "import pandas as pd, traitlab as tl\n"
        "from traitlab.display.rating_widget import rating_widget\n"
        "items = pd.read_json('items.json')\n"
        "tl.start('08_aig_screen', 'run').table('items', items, 'Candidates')\n"
        "rating_widget(items, 'ratings', ['judge1', 'judge2'])"
    )
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    nbformat.write(nbformat.v4.new_notebook(cells=[cell], metadata=kernel), tmp_path / "rate.ipynb")
    first, second = ratings.shuffled(ITEMS, "judge2").itertuples()

    page.goto(lab)
    run_all_cells(page)
    output = page.locator(".jp-OutputArea .widget-vbox")
    output.get_by_label("Judge").select_option("judge2")
    expect(output).to_contain_text(first.text)
    output.get_by_role("button", name="Marks its opposite").click()
    expect(output).to_contain_text("1 of 2 rated and saved.")
    expect(output).to_contain_text(second.text)
    page.screenshot(path=tmp_path / "widget.png")

    saved = ratings.read_ratings(ITEMS, tmp_path / "ratings").dropna()
    assert saved.to_dict() == {"judge2": {first.id: -1}}
    expect(page.locator(".jp-OutputArea table")).to_contain_text(TEXTS[0])

    page.goto(write_report(tmp_path / "run").as_uri())
    page.screenshot(path=tmp_path / "report.png", full_page=True)
    for text in TEXTS:
        expect(page.locator("body")).to_contain_text(text)


def test_the_printable_page_shows_every_item_as_typed(page, tmp_path):
    form = questionnaire.assemble(ITEMS)
    page.goto((questionnaire.export(form, tmp_path) / "printable.html").as_uri())
    page.screenshot(path=tmp_path / "printable.png", full_page=True)
    assert page.locator(".item").all_inner_texts() == list(form.items["text"])
