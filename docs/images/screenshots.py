"""Make the docs' pictures of an overlay, the review page and the report, from the demo photograph alone.

    python docs/images/screenshots.py

Needs the `dev` extra and `chromium` on the PATH.
"""

import subprocess
import sys
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parents[1] / "tests"))


def save(screenshot: bytes, name: str) -> None:
    Image.open(BytesIO(screenshot)).convert("RGB").save(HERE / name, quality=85, method=6)


def main() -> None:
    from programs import chromium, review_server, watched_page

    with TemporaryDirectory() as scratch, chromium() as browser:
        folder = Path(scratch) / "demo-results"
        subprocess.run([sys.executable, "-m", "cupola", "demo", "--out", folder], check=True)
        save(next(folder.glob("overlays/**/*.jpg")).read_bytes(), "overlay.webp")
        with watched_page(browser, viewport={"width": 1000, "height": 1200}) as page:
            page.goto(next(folder.glob("report/people/*.html")).as_uri())
            save(page.locator(".sheet").screenshot(), "sheet.webp")
        with review_server(folder, "--reviewer", "demo") as address, watched_page(browser) as page:
            page.set_viewport_size({"width": 1280, "height": 680})
            page.goto(address)
            page.wait_for_selector("body:not(.loading)")
            save(page.screenshot(), "review.webp")


if __name__ == "__main__":
    main()
