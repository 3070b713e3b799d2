import shutil

import numpy as np
import pandas as pd
import pytest

import traitlab as tl
from traitlab.display.tables import table_html
from traitlab.workflow.outputs import folder

A4_WITHIN_MARGINS = 680  # CSS pixels in 180 mm
WIDE = pd.DataFrame(
    np.arange(90).reshape(3, 30) * -27.5,
    ["I often leave my things lying around the house for days.", "x" * 120, "Short"],
    [f"Conscientiousness {number}" for number in range(30)],
).assign(note="A long remark of many words. " * 9)


def test_a_wide_table_goes_on_in_parts_that_keep_every_number():
    page = table_html(WIDE, "Wide", "", labelled=True)
    assert page.count("<table") == page.count("<th>Short</th>") > 1
    assert all(f"<td>{value:.3f}</td>" in page for value in WIDE.iloc[:, :30].to_numpy().flat)


@pytest.mark.slow
def test_nothing_is_wider_than_an_a4_page_and_the_settings_are_printed(tmp_path):
    from playwright.sync_api import sync_playwright

    if not (chromium := shutil.which("chromium")):
        pytest.skip("Chromium is not on the PATH")
    run = tl.start("01_example", tmp_path)
    run.table("wide", WIDE, "Wide")
    run.table("fit", tl.cfa("N =~ N1 + N2 + N3 + N4", tl.read_bfi().answers).estimates, "Fit")
    record = folder.read_record(tmp_path, "01_example") | {"parameters": {"kl_weight": 2.5}}
    folder.write_record(tmp_path, "01_example", record)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        page = browser.new_page(viewport={"width": A4_WITHIN_MARGINS, "height": 900})
        page.emulate_media(media="print")
        page.goto(tl.write_report(tmp_path).as_uri())
        edges = "[...document.querySelectorAll('body *')].map(e => e.getBoundingClientRect().right)"
        assert max(page.evaluate(edges)) <= A4_WITHIN_MARGINS
        assert page.get_by_text("kl_weight = 2.5").is_visible()
