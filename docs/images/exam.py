"""Takes `exam.png`: the leaderboard of the exams in a folder. It needs the test extra, and Chromium on PATH.

python docs/images/exam.py runs
"""

import shutil
import subprocess
import sys
from pathlib import Path

from playwright.sync_api import sync_playwright

WIDTH = 1300
SCALE = 1400 / WIDTH


def take(folder: str, out: Path) -> None:
    """Write the picture of a folder's first leaderboard to a file."""
    command = [sys.executable, "-m", "tickgraph", "view", folder, "--port", "0", "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as viewer, sync_playwright() as playwright:
        try:
            assert viewer.stdout is not None
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--no-proxy-server"])
            page = browser.new_page(viewport={"width": WIDTH, "height": 1200}, device_scale_factor=SCALE)
            page.goto(viewer.stdout.readline().strip())
            page.get_by_role("link", name="Leaderboard").click()
            page.mouse.move(0, 0)
            board = page.locator("form.card").first.bounding_box()
            assert board is not None
            bottom = board["y"] + board["height"] + 13
            page.screenshot(path=out, clip={"x": 0, "y": 0, "width": WIDTH, "height": bottom})
        finally:
            viewer.terminate()


if __name__ == "__main__":
    take(sys.argv[1], Path(__file__).with_suffix(".png"))
