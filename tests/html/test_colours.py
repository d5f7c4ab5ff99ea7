"""Both themes can be read, also without one of the eye's three kinds of cone."""

import io
from itertools import combinations

import numpy as np
import pytest
from PIL import Image

# Machado, Oliveira and Fernandes (2009), at full severity, in linear RGB.
VISIONS = {
    "normal": np.eye(3),
    "protanopia": [[0.152286, 1.052583, -0.204868], [0.114503, 0.786281, 0.099216], [-0.003882, -0.048116, 1.051998]],
    "deuteranopia": [[0.367322, 0.860646, -0.227968], [0.280085, 0.672501, 0.047413], [-0.01182, 0.04294, 0.968881]],
    "tritanopia": [[1.255528, -0.076749, -0.178779], [-0.078411, 0.930809, 0.147602], [0.004733, 0.691367, 0.3039]],
}
TO_XYZ = np.array([[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]])
ACTIVITIES = ("work", "application", "offload", "copy", "mpi", "wait", "flush")
TIME_CLASSES = ("work", "wait", "blocked", "copy", "flush", "nested", "mpi", "offload")


def linear(page, name):
    text = page.tab.evaluate("name => getComputedStyle(document.documentElement).getPropertyValue(name)", f"--{name}")
    channels = np.array(list(bytes.fromhex(text[1:]))) / 255
    return np.where(channels <= 0.04045, channels / 12.92, ((channels + 0.055) / 1.055) ** 2.4)


def lab(colour):
    xyz = TO_XYZ @ np.clip(colour, 0, 1) / TO_XYZ.sum(axis=1)
    x, y, z = np.where(xyz > 0.008856, np.cbrt(xyz), 7.787 * xyz + 16 / 116)
    return np.array([116 * y - 16, 500 * (x - y), 200 * (y - z)])


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_colours_stay_apart_and_text_stands_out(scheme, hybrid, visit):
    page = visit(hybrid[0], color_scheme=scheme)
    assert (linear(page, "surface").mean() > 0.5) == (scheme == "light")
    colours = {name: linear(page, name) for name in (*ACTIVITIES, *TIME_CLASSES, "idle")}
    pairs = {*combinations((*ACTIVITIES, "idle"), 2), *combinations(TIME_CLASSES, 2)}
    distances = {
        (vision, first, second): round(np.linalg.norm(lab(seen @ colours[first]) - lab(seen @ colours[second])))
        for vision, seen in VISIONS.items()
        for first, second in pairs
    }
    assert {pair: distance for pair, distance in distances.items() if distance < 15} == {}

    inks = ("ink", "muted", "link", "alert", "code-keyword", "code-literal")
    texts = [(ink, ground) for ink in inks for ground in ("surface", "raised", "marked", "alert-surface")]
    for pair in (*texts, *((f"on-{name}", name) for name in ACTIVITIES)):
        darker, lighter = sorted(TO_XYZ[1] @ linear(page, name) + 0.05 for name in pair)
        assert lighter / darker >= 4.5, pair  # WCAG's level AA


def test_the_button_changes_the_theme_of_the_canvas_too(hybrid, visit):
    page = visit(hybrid[0], "timeline", color_scheme="light")

    def idle_corner():
        picture = Image.open(io.BytesIO(page(".lanes").screenshot())).convert("L")
        return picture.getpixel((2, picture.height - 10))

    assert idle_corner() > 200
    page.tab.get_by_role("button", name="Dark theme").click()
    page.settle()
    assert idle_corner() < 60
