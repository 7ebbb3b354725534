"""Open the dashboard that try.sh serves in Chromium, save a picture, and fail unless it works.

uv run python deploy/superset/check.py FOLDER JOB TEXT_JOB PICTURE [PORT]

Every chart must render, and the filters for item and segment must narrow their charts. So JOB needs insights,
trends, declines, differences, bundles and rule events, and TEXT_JOB needs themes.
"""

import shutil
import sys
from pathlib import Path

from playwright.sync_api import Locator, Page, expect, sync_playwright


def choose(page: Page, name: str, value: str) -> None:
    page.locator(".ant-select", has=page.get_by_role("combobox", name=name)).click()
    page.keyboard.type(value)
    page.locator(".ant-select-item-option:visible", has_text=value).first.click()
    page.keyboard.press("Escape")
    page.get_by_role("button", name="Apply").click()


def column(charts: Locator, title: str, number: int) -> Locator:
    return charts.filter(has=charts.page.get_by_text(title, exact=True)).locator(f"td:nth-child({number})")


def main(folder: str, job: str, text_job: str, picture: str, port: str = "8088") -> None:
    expect.set_options(timeout=120_000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        # Tall, since Superset draws only the charts that are in view.
        page = browser.new_page(viewport={"width": 1500, "height": 3600})
        page.set_default_timeout(120_000)
        page.goto(f"http://127.0.0.1:{port}/login/")
        page.fill("#username", "admin")
        page.fill("#password", Path(folder, "password").read_text().strip())
        page.press("#password", "Enter")
        page.wait_for_url("**/welcome/")
        page.goto(f"http://127.0.0.1:{port}/superset/dashboard/pgsluice/")
        charts = page.locator(".dashboard-component-chart-holder")
        shown_job = charts.first.locator("tbody td").first

        def show(name: str) -> None:
            if shown_job.text_content() != name:
                choose(page, "Job", name)
            expect(shown_job).to_have_text(name)

        show(text_job)
        expect(column(charts, "Themes", 2).first).to_be_visible()
        show(job)
        for chart in charts.filter(has_not=page.get_by_text("Themes", exact=True)).all():
            expect(chart.locator("tbody tr, canvas").first).to_be_visible()
        # For the lines and bars to finish growing.
        page.wait_for_timeout(2000)
        page.screenshot(path=picture, clip={"x": 0, "y": 0, "width": 1500, "height": 1700})

        for name, cells in [
            ("Segment", column(charts, "How segments differ", 2)),
            ("Item", column(charts, "Partners", 1)),
        ]:
            value = cells.first.inner_text().strip()
            choose(page, name, value)
            expect(cells.filter(has_not_text=value)).to_have_count(0)
            expect(cells.first).to_have_text(value)
        print(f"{charts.count()} charts rendered, and both filters work.")


if __name__ == "__main__":
    if len(sys.argv) not in (5, 6):
        sys.exit(__doc__)
    main(*sys.argv[1:])
