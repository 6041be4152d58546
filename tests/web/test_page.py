"""The example page, as examples/web/serve.sh builds and serves it."""

import re
import subprocess

import hosts
import numpy as np
import pytest
from PIL import Image, ImageDraw
from playwright.sync_api import expect

EXAMPLES = hosts.HERE.parents[1] / "examples"


def arc(x, y, width, height, start, end):
    angles = np.radians(np.linspace(start, end, 14))
    return list(zip(x + width * np.cos(angles), y + height * np.sin(angles), strict=True))


# One stroke each, on the canvas's 320 pixels.
STROKES = {
    0: arc(160, 160, 65, 110, 0, 360),
    1: [(125, 95), (165, 50), (165, 270)],
    2: [*arc(155, 105, 55, 55, 190, 390), (100, 268), (230, 268)],
    3: [*arc(150, 103, 58, 53, 210, 450), *arc(150, 213, 68, 57, 270, 510)],
    4: [(150, 50), (95, 195), (235, 190), (200, 190), (205, 125), (185, 272)],
    5: [(220, 52), (115, 52), *arc(150, 205, 68, 65, 230, 510)],
    6: [(180, 48), (125, 115), *arc(160, 215, 60, 55, 180, -180)],
    7: [(95, 55), (220, 55), (180, 160), (125, 160), (230, 160), (180, 160), (135, 270)],
    8: [*arc(160, 103, 52, 52, 90, 450), *arc(160, 213, 58, 57, 270, 630)],
    9: [*arc(158, 105, 55, 52, 360, 0), (218, 215), (190, 262), (115, 268)],
}


@pytest.fixture(scope="module")
def site():
    command = [EXAMPLES / "web/serve.sh", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as process:
        try:
            output = ""
            while not (url := re.search(r"http://127\.0\.0\.1:\d+/", output)):
                line = process.stdout.readline().decode()
                assert line, output
                output += line
            yield url.group()
        finally:
            process.terminate()


@pytest.fixture(params=["cpu", "gpu"])
def ready(page, site, request):
    """The browser's GPU is only software here, which the page takes only if it is told to."""
    page.goto(site + ("?device=gpu" if request.param == "gpu" else ""))
    expect(page.locator("#status")).to_have_text("Ready", timeout=60_000)
    expect(page.locator("#device")).to_contain_text(request.param.upper())
    assert len(page.workers) == 1
    return page


def test_the_progress_bar_fills_and_goes(ready):
    expect(ready.locator("#progress")).to_be_hidden()
    assert ready.locator("#progress").evaluate("bar => bar.position") == pytest.approx(1)


def test_samples_are_classified(ready):
    for digit in range(10):
        ready.get_by_alt_text(f"Sample {digit}").click()
        expect(ready.locator("#answer")).to_have_text(str(digit))


def test_drawings_are_classified(ready, build):
    box = ready.locator("#paper").bounding_box()
    for digit in sorted(STROKES, key=lambda digit: digit == 3):
        ready.click("#clear")
        expect(ready.locator("#answer")).to_have_text("–")
        for index, (x, y) in enumerate(STROKES[digit]):
            ready.mouse.move(box["x"] + x, box["y"] + y)
            if index == 0:
                ready.mouse.down()
        ready.mouse.up()
        ready.wait_for_timeout(200)  # So that the answer to half a digit does not count.
        expect(ready.locator("#answer")).to_have_text(str(digit))
    ready.screenshot(path=build / "web/page.png")


def test_chosen_files_are_classified_or_refused(ready, tmp_path):
    chalk = Image.new("RGB", (900, 500), (30, 70, 50))
    points = [(x + 450, y + 60) for x, y in STROKES[2]]
    ImageDraw.Draw(chalk).line(points, "white", width=28, joint="curve")
    chalk.save(tmp_path / "chalk.jpg")
    ready.set_input_files("#file", tmp_path / "chalk.jpg")
    expect(ready.locator("#answer")).to_have_text("2")

    (tmp_path / "<b>notes.png").write_text("no image")
    ready.set_input_files("#file", tmp_path / "<b>notes.png")
    expect(ready.locator("#status")).to_contain_text("<b>notes.png is no image")


def test_a_failed_download_is_shown(page, site, build):
    model = build / "web/site/digits.onnx"
    hidden = model.rename(model.with_suffix(".hidden"))
    try:
        page.context.new_cdp_session(page).send("Network.clearBrowserCache")
        page.goto(site)
        expect(page.locator("#status")).to_contain_text("digits.onnx': the server", timeout=60_000)
    finally:
        hidden.rename(model)
