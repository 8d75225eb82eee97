"""Redraw docs/report.png: the top of the demo's report.

python -m benchmarks.screenshot
"""

import tempfile
from pathlib import Path

import hybrid
from tests.browser import chromium, open_report

PICTURE = Path(__file__).parents[1] / "docs" / "report.png"


def main():
    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        hybrid.backtest(hybrid.demo_prices(), out=folder)
        page, faults = open_report(browser, Path(folder, "report.html"), device_scale_factor=1.5)
        if faults:
            raise SystemExit("\n".join(faults))
        bottom = page.locator("#orders").bounding_box()["y"]
        top = {"x": 0, "y": 0, "width": page.viewport_size["width"], "height": bottom}
        page.screenshot(path=PICTURE, clip=top, full_page=True)


if __name__ == "__main__":
    main()
