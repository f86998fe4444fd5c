"""The page of `run --peak --html`, in Chromium. PICTURES names a folder that gets a screenshot of it."""

import os
import shutil

import pytest
from selenium import webdriver
from selenium.webdriver.common.action_chains import ActionChains
from selenium.webdriver.common.by import By

MARKUP = "<img src=x onerror=alert(1)>"
PROGRAM = f"""
    import torch
    from torch import nn

    model = nn.Sequential(nn.Linear(512, 1024), nn.GELU(), nn.Linear(1024, 1024))
    optimizer = torch.optim.Adam(model.parameters())
    tables = {{"{MARKUP}": torch.rand(2048, 2048)}}
    for step in range(400):
        logits = model(torch.rand(2048 if step == 300 else 512 if step < 3 else 8, 512))
        logits.sigmoid().mean().backward()
        optimizer.step()
        optimizer.zero_grad()
    try:
        torch.empty(1 << 50)
    except RuntimeError:
        pass
"""
# A point that is inside the band, on the screen.
FIND_POINT = """
    const band = arguments[0];
    band.scrollIntoView({block: 'center'});
    const box = band.getBoundingClientRect();
    for (let x = Math.ceil(box.left); x < box.right; x += 2)
        for (let y = Math.ceil(box.top) + 1; y < box.bottom; y += 2)
            if (document.elementFromPoint(x, y)?.parentNode === band) return [x, y];
"""


@pytest.fixture
def browser():
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    for flag in ("--headless", "--no-sandbox", "--window-size=1240,1700", "--disable-background-networking"):
        options.add_argument(flag)
    service = webdriver.ChromeService(shutil.which("chromedriver"))
    with webdriver.Chrome(options, service) as driver:
        driver.set_network_conditions(offline=True, latency=0, throughput=0)
        yield driver


def click_band(browser, label):
    *_, band = (
        link
        for link in browser.find_elements(By.CSS_SELECTOR, ".stacked svg a")
        if link.get_attribute("textContent") == label
    )
    actions = ActionChains(browser)
    actions.w3c_actions.pointer_action.move_to_location(*browser.execute_script(FIND_POINT, band)).click()
    actions.perform()


def shown_lines(browser):
    return [panel.text for panel in browser.find_elements(By.CLASS_NAME, "lines") if panel.is_displayed()]


def test_the_chart_marks_events_and_leads_to_lines(jobs, project, browser):
    project.write("a<b>&c.py", PROGRAM)
    jobs.process("--peak", "--html", "report.html", command=["python", "a<b>&c.py"])
    browser.get((project.root / "report.html").as_uri())
    charts = browser.find_elements(By.CSS_SELECTOR, ".stacked svg")
    assert len(charts) == 4
    assert "step 301" in charts[1].text
    for chart in charts[::2]:
        marks = [text.text for text in chart.find_elements(By.TAG_NAME, "text")]
        assert {"out of memory", "step 1"} <= set(marks)
        assert any(mark.startswith("peak, ") for mark in marks)
    assert shown_lines(browser) == []

    click_band(browser, "optimizer state")
    (lines,) = shown_lines(browser)
    assert "a<b>&c.py:10\noptimizer.step()" in lines
    click_band(browser, f"tables['{MARKUP}'] (unused)")
    (lines,) = shown_lines(browser)
    assert f'a<b>&c.py:6\ntables = {{"{MARKUP}"' in lines

    assert browser.find_elements(By.CSS_SELECTOR, "img, script") == []
    assert browser.execute_script("return performance.getEntriesByType('resource').length") == 0
    assert browser.get_log("browser") == []
    if folder := os.environ.get("PICTURES"):
        browser.save_screenshot(f"{folder}/peak.png")
    browser.set_window_size(420, 900)
    assert browser.execute_script("return document.documentElement.scrollWidth <= innerWidth")
