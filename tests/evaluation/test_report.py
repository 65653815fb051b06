"""`report.html`, as Chromium shows it with no network."""

import shutil

import pytest
from playwright.sync_api import sync_playwright

from tests.problems.tables import member_tables, written
from tests.support import launch

CHROMIUM = shutil.which("chromium") or shutil.which("google-chrome")
MARKUP = "<b id=mine>$x^$ & co</b>"


@pytest.mark.skipif(not CHROMIUM, reason="needs Chromium or Chrome")
def test_the_report_stands_alone_and_a_users_text_stays_text(tmp_path):
    nodes, edges = member_tables()
    nodes = nodes.rename(columns={"height": MARKUP}).replace({"ant": "</pre><i id=mine>ant"})
    files = written(tmp_path, nodes, edges)
    launch("train", *files, "--label=kind", f"--workdir={tmp_path}/run", "--config.train.epochs=8")
    mailed = shutil.copy(tmp_path / "run/report.html", tmp_path / "mailed.html")

    with sync_playwright() as playwright:
        quiet = ["--host-resolver-rules=MAP * ~NOTFOUND", "--disable-background-networking"]
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=quiet)
        page = browser.new_page(offline=True, viewport={"width": 400, "height": 800})
        seen = []
        page.on("request", lambda request: seen.append(request.url))
        page.on("console", lambda message: seen.append(message.text))
        page.goto(mailed.as_uri())

        assert seen == [mailed.as_uri()]
        assert MARKUP in page.inner_text("#understood")
        assert not page.locator("#mine, script").count()
        predictors = page.locator("#scores tbody th").all_inner_texts()
        assert predictors[:3] == ["model", "model without edges", "most common class"]
        assert "±" in page.inner_text("#scores")
        assert page.locator("#degrees tbody tr").count() > 1
        assert "tfzoo predict --model=export" in page.inner_text("body")
        widths = page.eval_on_selector_all("img", "all => all.map(one => one.naturalWidth)")
        assert len(widths) >= 4
        assert min(widths) > 100
        assert page.evaluate("document.documentElement.scrollWidth") <= 400
        browser.close()
