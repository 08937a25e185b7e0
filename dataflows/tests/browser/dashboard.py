"""Drives the dashboard in headless Chromium.

Usage: python dataflows/tests/browser/dashboard.py [GRAPHTIDE]

It needs the packages in requirements.txt, and `chromium` on PATH or its path in CHROMIUM.
"""

import csv
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import Browser, Locator, Page, expect, sync_playwright

MARKUP = "<img src=x onerror=alert(1)>"
ODD_IDS = [MARKUP, "a/b c?d", "..", "x&node=y#%41"]
TOKEN = "open-sesame"
PHONE_WIDTH = 360
PIPELINE = """
http.listen = "127.0.0.1:0"
sources.edges = { type = "file", path = "edges.csv", follow = true }
sources.seeds = { type = "file", path = "seeds.csv" }
graph.edges = ["edges"]
views.rings = { algorithm = "components", cluster_ids = "smallest" }
views.risk = { algorithm = "labels", seeds = "seeds" }
views.rank = { algorithm = "pagerank" }
views.near = { algorithm = "ppr", source = ["ann"] }
views.tree = { algorithm = "affinity", levels = 2 }
views.roles = { algorithm = "personas" }
views.closure = { algorithm = "triangles" }
views."a/b <i>" = { algorithm = "edges" }
"""
QUIET_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


def append(path: Path, *rows: tuple[str, ...]) -> None:
    with path.open("a", newline="") as file:
        csv.writer(file).writerows(rows)


@contextmanager
def serving(command: list[str], token: str = "") -> Iterator[str]:
    """Runs a command, and gives its dashboard's address."""
    variables = {**os.environ, "GRAPHTIDE_TOKEN": token}
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=variables) as process:
        try:
            assert process.stderr
            line = process.stderr.readline()
            assert "http://" in line, line
            yield line.split()[-1]
        finally:
            process.terminate()


@contextmanager
def visiting(browser: Browser, url: str, width: int = 1400) -> Iterator[Page]:
    """Opens a page that must raise no error or alert, and fetch nothing from elsewhere."""
    page = browser.new_page(viewport={"width": width, "height": 900})
    faults: list[str] = []
    requests: list[str] = []
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.on("dialog", lambda dialog: faults.append(dialog.message))
    page.on(
        "console",
        lambda message: faults.append(message.text) if "TypeError" in message.text else None,
    )
    page.on("request", lambda request: requests.append(request.url))
    page.goto(url)
    yield page
    page.close()
    assert not faults, faults
    assert all(request.startswith(url) for request in requests), requests


def enter(page: Page, label: str, text: str) -> None:
    box = page.get_by_label(label, exact=True)
    box.fill(text)
    box.press("Enter")


def drawn(page: Page) -> Locator:
    return page.locator("#nodes g")


def finds_a_node_and_sees_changes(page: Page, edges: Path) -> None:
    enter(page, "Find a node", "xi")
    expect(page.locator("#subject")).to_have_text("xi")
    expect(drawn(page).locator("text")).to_have_text(["xi", "yu"])
    expect(drawn(page).locator("circle").first).to_be_in_viewport()
    expect(page.locator("#results section", has_text="components")).to_contain_text("2 nodes")

    append(edges, ("insert", "yu", "ann"))
    expect(drawn(page).filter(has=page.get_by_text("ann", exact=True))).to_have_count(1)
    expect(page.locator("#events li").first).to_contain_text("mergexi and 1 more")
    expect(page.locator("#results section", has_text="labels")).to_contain_text(f"{MARKUP}!")
    enter(page, "Find a path to this node", MARKUP)
    expect(drawn(page).locator("text")).to_have_text(["xi", "yu", "ann", MARKUP[:23] + "…"])

    append(edges, ("delete", "yu", "ann"))
    expect(page.locator("#notice")).to_contain_text("No edges")
    expect(page.locator("#events li").first).to_contain_text("split")


def shows_ids_as_text(page: Page) -> None:
    for node in ODD_IDS:
        enter(page, "Find a node", node)
        expect(page.locator("#subject")).to_have_text(node)
        expect(page.locator("#nodes .subject title")).to_have_text(f"{node}\ncomponent ..")
    enter(page, "Find a node", f"{MARKUP}?")
    expect(page.locator("#notice")).to_contain_text(f"{MARKUP}?")
    page.locator("#ranking a").first.click()
    expect(page.locator("#subject")).to_have_text("..")

    enter(page, "Find a node", "ann")
    headings = {
        "risk": ("Labels", f"{MARKUP}!"),
        "rank": ("Highest score", "score"),
        "near": ("Highest score", "score"),
        "tree": ("Largest", "c"),
        "closure": ("Highest coefficient", "coefficient"),
        "roles": ("Largest", ""),
        "a/b <i>": ("Highest weight", "weight"),
    }
    for view, (heading, legend) in headings.items():
        page.locator("#views a", has_text=view).click()
        expect(page.locator("#views [aria-current=true]")).to_contain_text(view)
        expect(page.locator("#ranking h2")).to_have_text(heading)
        expect(page.locator("#legend")).to_contain_text(legend)
        expect(page.locator("#connection")).to_contain_text("Live")
        expect(page.locator("main img")).to_have_count(0)


def shows_the_demo_on_a_phone_behind_a_token(page: Page) -> None:
    enter(page, "Token", TOKEN)
    expect(page.locator("#subject")).to_contain_text("account-")
    expect(drawn(page).nth(8)).to_be_visible()
    expect(page.locator("#throughput strong")).not_to_have_text("0")
    assert page.locator("html").evaluate("root => root.scrollWidth") == PHONE_WIDTH


def main() -> None:
    program = sys.argv[1] if len(sys.argv) > 1 else "target/debug/graphtide"
    chromium = os.environ.get("CHROMIUM") or shutil.which("chromium")
    assert chromium, "chromium is not on PATH; set CHROMIUM"
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright, tempfile.TemporaryDirectory() as name:
        browser = playwright.chromium.launch(executable_path=chromium, args=QUIET_FLAGS)
        pipeline, edges = Path(name, "pipeline.toml"), Path(name, "edges.csv")
        pipeline.write_text(PIPELINE)
        append(Path(name, "seeds.csv"), ("node", "label"), ("ann", f"{MARKUP}!"))
        append(edges, ("op", "src", "dst"), ("insert", "xi", "yu"))
        append(edges, *[("insert", "ann", node) for node in ODD_IDS])
        with serving([program, "run", str(pipeline)]) as url, visiting(browser, url) as page:
            finds_a_node_and_sees_changes(page, edges)
            shows_ids_as_text(page)
        demo = [program, "demo", "--listen", "0", "--accounts", "800", "--rate", "100"]
        with serving(demo, TOKEN) as url, visiting(browser, url, PHONE_WIDTH) as page:
            shows_the_demo_on_a_phone_behind_a_token(page)
    print("the dashboard works")


if __name__ == "__main__":
    main()
