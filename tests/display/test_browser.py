"""The judges' page, the widget, the form and the report in a browser.

Screenshots stay in tmp_path.
"""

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

import traitlab as tl
from traitlab.items.fielding import ratings
from traitlab.items.fielding.offers import offer
from traitlab.items.fielding.questionnaire import read_key
from traitlab.workflow import parameters
from traitlab.workflow.outputs.report import write_report

pytestmark = pytest.mark.slow
playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect

TEXTS = ["I owe $5 or $10, <script>alert(1)</script>", "=SUM(A1) is $1 <b>or</b> $2, ${x} [[x]]"]
ITEMS = pd.DataFrame({"id": ["m1", "m2"], "text": TEXTS, "construct": "Thrift", "key": 1})
JUDGES = ["Zoë", "second"]
THRIFT = "Thrift: using money and things with care, and avoiding waste </script>"
PHONE = {"viewport": {"width": 360, "height": 640}, "is_mobile": True, "has_touch": True}
PATIENCE = 600  # seconds
QUIET = "gpu quic background-networking component-update sync"


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on the PATH")
    with playwright.sync_playwright() as driver:
        flags = [f"--disable-{feature}" for feature in QUIET.split()]
        browser = driver.chromium.launch(executable_path=chromium, args=flags)
        expect.set_options(timeout=PATIENCE * 1000)
        yield browser
        browser.close()


def new_page(browser, **options):
    with browser.new_context(**options) as context:
        context.set_default_timeout(PATIENCE * 1000)
        yield context.new_page()


@pytest.fixture
def page(browser):
    yield from new_page(browser, viewport={"width": 1100, "height": 900})


@pytest.fixture
def phone(browser):
    yield from new_page(browser, offline=True, **PHONE)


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


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def send_back(page, folder):
    with page.expect_download() as started:
        press(page, "Save ratings file")
    started.value.save_as(folder / started.value.suggested_filename)


def is_within_the_screen(page):
    return page.evaluate("document.documentElement.scrollWidth <= screen.width")


def test_two_judges_rate_offline_on_one_phone_and_the_study_reads_their_files(phone, tmp_path):
    verdicts = dict(zip(TEXTS, ["Marks the trait", "Marks its opposite"], strict=True))
    verdicts['I say "no", café; or ' + "very" * 20] = "Reject"
    pages = tl.ask_judges(list(verdicts), tmp_path, JUDGES, THRIFT)[:2]
    troubles = []
    phone.on("pageerror", troubles.append)
    phone.on("request", lambda sent: sent.url.startswith("http") and troubles.append(sent))
    for path in pages:
        phone.goto(path.as_uri())
        expect(phone.locator("#status")).to_have_text("0 of 3 rated.")
        expect(phone.locator("#card")).to_contain_text(THRIFT.removeprefix("Thrift: "))
        for number in range(3):
            expect(phone.get_by_role("button", name="Reject")).to_be_in_viewport(ratio=1)
            assert is_within_the_screen(phone)
            phone.screenshot(path=tmp_path / f"phone-{number}.png")
            phone.get_by_role("button", name=verdicts[phone.locator("#text").inner_text()]).tap()
            phone.reload()
        phone.screenshot(path=tmp_path / "phone-done.png")
        assert tl.collect_ratings(tmp_path, JUDGES).n_rated == 0
        send_back(phone, tmp_path)
    judged = tl.collect_ratings(tmp_path, JUDGES)
    assert judged.endorsed.set_index("text")["key"].to_dict() == {TEXTS[0]: 1, TEXTS[1]: -1}
    assert (judged.kappa, troubles) == (1, [])

    tl.ask_judges(["I mend my socks."], tmp_path, JUDGES, "Thrift")
    phone.reload()
    expect(phone.locator("#card")).to_contain_text("avoiding waste")
    expect(phone.locator("#status")).to_have_text("0 of 1 rated.")


def test_a_double_click_rates_one_item_and_a_second_thought_holds(page, tmp_path):
    page.clock.install()
    page.goto(tl.ask_judges(ITEMS, tmp_path, JUDGES)[0].as_uri())
    page.clock.pause_at(time.time() + 3600)
    page.get_by_role("button", name="Reject").dblclick()
    expect(page.locator("#status")).to_have_text("1 of 2 rated.")
    send_back(page, tmp_path)
    page.clock.run_for(2000)
    press(page, "Back")
    expect(page.get_by_role("button", pressed=True)).to_have_text("Reject")
    page.screenshot(path=tmp_path / "desktop.png")
    page.keyboard.press("2")
    send_back(page, tmp_path)
    assert len(list(tmp_path.glob("Zoë-ratings-*.csv"))) == 2
    assert ratings.read_ratings(ITEMS, tmp_path)["Zoë"].dropna().tolist() == [-1]


def test_without_storage_or_downloads_the_page_warns_and_gives_text_to_send(page, tmp_path):
    page.add_init_script("Storage.prototype.setItem = () => { throw new Error('full') }")
    page.goto(tl.ask_judges(ITEMS, tmp_path, JUDGES)[0].as_uri())
    expect(page.get_by_role("alert")).to_contain_text("cannot keep your progress")
    press(page, "Reject")
    press(page, "Reject")
    (tmp_path / "message.txt").write_text(page.locator("#copy").input_value(), encoding="utf-8")
    assert ratings.read_ratings(ITEMS, tmp_path)["Zoë"].tolist() == [0, 0]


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
    page.get_by_role("link", name="run/ratings/judge2.html").click()
    expect(page.get_by_role("tab", name="judge2.html")).to_be_visible()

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
    first, second = ratings.shuffled(offer(ITEMS, tmp_path / "ratings"), "judge2").itertuples()

    page.goto(lab)
    run_all_cells(page)
    output = page.locator(".jp-OutputArea .widget-vbox")
    output.get_by_label("Judge").select_option("judge2")
    expect(output).to_contain_text(first.text)
    output.get_by_role("button", name="Marks its opposite").dblclick()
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


@pytest.mark.parametrize(
    "options",
    [
        ["Strongly disagree", "Disagree", "Neither agree nor disagree", "Agree", "Strongly agree"],
        ["Extremely uncharacteristic of me", *[""] * 9, "Extremely characteristic of me"],
    ],
)
def test_the_printable_page_shows_every_item_as_typed_and_fits_a4(page, tmp_path, options):
    folder = tl.write_questionnaire(ITEMS, tmp_path, options=options, checks=1)
    page.emulate_media(media="print")
    page.set_viewport_size({"width": 680, "height": 1000})  # A4 less its margins
    page.goto((folder / "printable.html").as_uri())
    page.screenshot(path=tmp_path / "printable.png", full_page=True)
    assert page.locator(".item").all_inner_texts() == list(read_key(folder).items["text"])
    overflowing = "parts => parts.filter(part => part.scrollWidth > part.clientWidth + 1).length"
    assert page.locator("html, th, td").evaluate_all(overflowing) == 0
