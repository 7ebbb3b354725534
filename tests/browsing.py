"""A report in a real browser, as its reader has it."""

import csv
import subprocess
from pathlib import Path
from unicodedata import normalize

from pgsluice import report
from tests import programs
from tests.support import wait_for

# An A4 sheet, less the page's margins.
WIDTHS = {"laptop": 1280, "phone": 390, "paper": 688}

_LAYOUT_FAULTS = r"""() => {
    const faults = [], boxes = [], range = new Range();
    const width = document.documentElement.clientWidth;
    if (document.documentElement.scrollWidth > width) faults.push("the page scrolls sideways");
    const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
    while (walker.nextNode()) {
        const text = walker.currentNode, parent = text.parentElement;
        if (!text.data.trim() || !parent.checkVisibility() || parent.closest(".unseen")) continue;
        const frame = parent.closest(".card, section, body").getBoundingClientRect();
        range.selectNode(text);
        for (const box of range.getClientRects()) {
            const outside = box.left < frame.left - 1 || box.right > frame.right + 1;
            if (outside) faults.push(`cut off: ${text.data}`);
            const across = (other) => Math.min(box.right, other.right) - Math.max(box.left, other.left) > 1
                && Math.min(box.bottom, other.bottom) - Math.max(box.top, other.top) > 4;
            const [, under] = boxes.find(([other]) => across(other)) ?? [];
            if (under) faults.push(`${text.data} lies across ${under}`);
            boxes.push([box, text.data]);
        }
        for (const word of parent.closest(".long") ? [] : text.data.matchAll(/[\p{L}\d]+/gu)) {
            range.setStart(text, word.index);
            range.setEnd(text, word.index + word[0].length);
            const lines = new Set([...range.getClientRects()].map((box) => box.top));
            if (lines.size > 1) faults.push(`broken: ${word}`);
        }
    }
    return faults;
}"""

# Firefox can't be told to show a page as it would print it, so the style sheet's conditions are changed.
_AS_ON_PAPER = """(isPaper) => {
    for (const rule of [...document.styleSheets].flatMap((sheet) => [...sheet.cssRules])) {
        if (!rule.media) continue;
        const own = (window.conditions ??= new Map()).get(rule) ?? rule.media.mediaText;
        conditions.set(rule, own);
        const onPaper = own.startsWith("screen") ? "not all" : own.replace("print", "all");
        rule.media.mediaText = isPaper ? onPaper : own;
    }
}"""


def write(db, file, name="shop", **options):
    report.save(report.render(report.read(db, name, **options)), file)
    return file


def address_of(shop, view, **columns):
    """That of the first finding with these values."""
    rows = shop.rows(view, order="rank")
    found = next(row for row in rows if all(getattr(row, name) == columns[name] for name in columns))
    return f"finding/{found.finding_id}"


class Reader:
    """One tab. Any request, script error or breach of the page's policy goes into `problems`."""

    def __init__(self, browser, downloads):
        # West of Greenwich, where a date that went through local time would be a day early.
        self.page = browser.new_page(offline=True, timezone_id="America/Los_Angeles")
        self._is_firefox, self._downloads = browser.browser_type.name != "chromium", downloads
        self.problems = []
        self.page.on("request", lambda sent: sent.url.startswith("file:") or self.problems.append(sent.url))
        self.page.on("pageerror", lambda error: self.problems.append(error))
        self.page.on("console", lambda message: message.type != "error" or self.problems.append(message.text))
        self.use("laptop")

    def use(self, medium):
        self.page.set_viewport_size({"width": WIDTHS[medium], "height": 800})
        if self._is_firefox:
            self.page.evaluate(_AS_ON_PAPER, medium == "paper")
        else:
            self.page.emulate_media(media="print" if medium == "paper" else "screen")

    def open(self, file, address=""):
        self.page.goto("about:blank")
        self.page.goto(f"{file.as_uri()}#/{address}")
        self.page.wait_for_selector("nav", state="attached")
        return self.page

    def go(self, address):
        self.page.evaluate("address => { location.hash = address }", f"#/{address}")

    def texts(self, selector):
        return [" ".join(text.split()) for text in self.page.locator(selector).all_inner_texts()]

    def text(self, selector="main"):
        (found,) = self.texts(selector)
        return found

    def sections(self):
        return self.page.eval_on_selector_all("section", "all => all.map(section => section.id)")

    def column(self, table, title):
        return self.texts(f"[data-table={table}] td[data-title='{title}']")

    def download(self, table):
        """The rows of a table's CSV file, whose name is then in `saved_as`."""
        button = self.page.locator(f"[data-table={table}] >> text=Download CSV")
        if self._is_firefox:  # It tells Playwright of no download.
            button.click()
            wait_for(lambda: any(path.stat().st_size for path in self._downloads.glob("*.csv")))
            (path,) = self._downloads.glob("*.csv")
            self.saved_as = path.name
        else:
            with self.page.expect_download() as started:
                button.click()
            self.saved_as, path = started.value.suggested_filename, Path(started.value.path())
        with path.open(encoding="utf-8-sig", newline="") as file:
            rows = list(csv.DictReader(file))
        path.unlink()
        return rows

    def sheets(self):
        """The text on each sheet of the printed page."""
        self.use("paper")
        program, paper = programs.pdftotext(), self.page.pdf(format="A4")
        self.use("laptop")
        text = subprocess.check_output([program.path, "-layout", "-", "-"], input=paper, env=program.env)
        # Firefox prints "fi" as one letter.
        return [" ".join(sheet.split()) for sheet in normalize("NFKC", text.decode()).split("\f")[:-1]]

    def layout_faults(self):
        """Text that is cut off, lies across other text or breaks inside a word."""
        return self.page.evaluate(_LAYOUT_FAULTS)

    def axe_faults(self):
        """All that axe-core finds, serious or not."""
        if not self.page.evaluate("'axe' in window"):
            self.page.evaluate(programs.axe())
        found = self.page.evaluate("axe.run({resultTypes: ['violations']}).then(all => all.violations)")
        return [(fault["id"], fault["nodes"][0]["html"]) for fault in found]

    def check(self, *addresses):
        """Each view is sound on a laptop, on a phone and on paper."""
        for address in addresses:
            self.go(address)
            assert not self.text("h1").startswith(("Not in this", "Not among")), address
            for medium in ("paper", "phone", "laptop"):
                self.use(medium)
                assert not self.layout_faults(), (address, medium, self.layout_faults())
                assert medium == "paper" or not self.axe_faults(), (address, medium, self.axe_faults())
