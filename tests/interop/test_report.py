# SPDX-License-Identifier: MIT
"""atrace report, used in headless Chromium. Screenshots are left in the build folder."""

import os
import shutil

import pytest
from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By
from selenium.webdriver.support.ui import WebDriverWait

from support.traces import atrace, kernel, launch, op, step, write

pytestmark = pytest.mark.timeout(600)

HOSTILE = '</script><!--<img src=x onerror="document.title=1">&amp;\u2028'
ROW, RULER, HEADING = 17, 22, 20


@pytest.fixture(scope="module")
def browser():
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    for flag in ["headless", "disable-gpu", "disable-dev-shm-usage", "window-size=1400,1800",
                 "disable-background-networking", "disable-component-update", "disable-sync",
                 "host-resolver-rules=MAP * ~NOTFOUND", *["no-sandbox"] * (os.geteuid() == 0)]:
        options.add_argument(f"--{flag}")
    with webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options) as driver:
        yield driver


def job(steps, slow=0):
    events, now = [], 0
    for i in range(steps):
        events += [step(i, now, 100 + slow), op(HOSTILE, now, 60 + slow),
                   op("aten::mm", now + 60 + slow, 30), launch(i, now + 70 + slow, 5),
                   kernel("gemm", i, now + 80 + slow, 10)]
        now += 100 + slow
    return events


@pytest.fixture
def show(browser, tmp_path):
    def load(events, *options):
        page = tmp_path / "report.html"
        atrace("report", "-o", page, *options, write(tmp_path / "<i>t.json", events))
        browser.get(page.as_uri())
        return browser
    yield load
    assert browser.get_log("browser") == []


def find(page, selector):
    return page.find_element(By.CSS_SELECTOR, selector)


def column(page, sheet):
    return page.execute_script("return [...document.querySelectorAll(arguments[0])]"
                               ".map(cell => cell.textContent)", f"#sheet-{sheet} td:first-child")


def point(page, selector, x, y):
    """Starts a gesture at an offset from the element's top left corner."""
    left, top = page.execute_script(
        "arguments[0].scrollIntoView(); const box = arguments[0].getBoundingClientRect();"
        "return [box.left, box.top]", find(page, selector))
    actions = webdriver.ActionChains(page, duration=0)
    actions.w3c_actions.pointer_action.move_to_location(round(left + x), round(top + y))
    return actions


def picture(page, selector):
    return page.execute_async_script(
        "requestAnimationFrame(() => arguments[1](arguments[0].toDataURL()))", find(page, selector))


def tooltip(page, selector, x, y):
    point(page, selector, x, y).perform()
    return WebDriverWait(page, 30).until(
        lambda _: find(page, "#tooltip").is_displayed() and
        find(page, "#tooltip").get_attribute("textContent"))


def test_advice_diff_and_names_as_text(show, tmp_path, build):
    page = show(job(20, slow=50), "--baseline", write(tmp_path / "before.json", job(20)))
    page.save_screenshot(str(build / "report.png"))
    assert page.title.endswith("<i>t.json")
    assert not page.find_elements(By.CSS_SELECTOR, "img, i")
    assert page.execute_script("return performance.getEntriesByType('resource')") == []
    assert find(page, "#findings h3").text.startswith("Launch-bound")
    assert HOSTILE in find(page, "#findings").get_attribute("textContent")
    assert column(page, "changes")[0] == HOSTILE
    assert tooltip(page, "#tracks canvas", 20, RULER + HEADING + 8).startswith(f"host: {HOSTILE}")
    find(page, "#findings a").click()
    assert find(page, "#range").text.startswith("330 \u00b5s")


def test_the_timeline_zooms_pans_and_highlights(show):
    page, canvas = show(job(20)), "#tracks canvas"
    whole = picture(page, canvas)
    find(page, "#zoom-in").click()
    assert find(page, "#range").text == "1.00 ms from 0.500 ms" and picture(page, canvas) != whole
    point(page, canvas, 600, 10).click_and_hold().move_by_offset(-300, 0).release().perform()
    assert find(page, "#range").text.startswith("1.00 ms from 0.7")
    find(page, "#zoom-reset").click()
    assert picture(page, canvas) == whole
    find(page, "#find").send_keys("gemm")
    assert picture(page, canvas) != whole
    point(page, canvas, 20, RULER + HEADING + 8).double_click().perform()
    assert find(page, "#range").text == "60.0 \u00b5s from 0.000 ms"


def test_the_flame_graph_focuses(show):
    page, canvas = show(job(20)), "#stacks canvas"
    assert tooltip(page, canvas, 1000, 2 * ROW + 8).startswith("aten::mm\n600 \u00b5s (30.0%)")
    point(page, canvas, 1000, 2 * ROW + 8).click().perform()
    assert tooltip(page, canvas, 20, 2 * ROW + 8).startswith("aten::mm")
    find(page, "#flame-roots button:nth-child(2)").click()
    assert tooltip(page, canvas, 20, 4 * ROW + 8).startswith("gemm\n200 \u00b5s (100.0%)")


def test_tables_sort_and_filter_all_their_rows(show):
    page = show([op(f"op{i:03}", 1000 * i, i + 1) for i in range(300)])
    assert column(page, "operators")[:2] == ["op299", "op298"]
    find(page, "#sheet-operators th button").click()
    assert column(page, "operators")[:2] == ["op000", "op001"]
    find(page, "#sheet-operators > button").click()
    assert len(column(page, "operators")) == 48
    find(page, "#sheet-operators input").send_keys("OP15")
    assert column(page, "operators") == [f"op15{i}" for i in range(10)]


def test_a_large_trace_keeps_every_slice_and_a_small_page(show):
    page = show(job(40_000))
    assert find(page, "#overview").text.startswith("200000 slices")
    assert page.execute_script("return document.querySelectorAll('*').length") < 2000
    page.execute_script("for (let i = 0; i < 14; i++) document.getElementById('zoom-in').click()")
    assert tooltip(page, "#tracks canvas", 700, RULER + HEADING + 8).startswith(f"host: {HOSTILE}")


def test_an_empty_trace(show):
    assert find(show([]), "#overview").text.startswith("0 slices")
