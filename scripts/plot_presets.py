#!/usr/bin/env python3
"""Draws docs/presets.svg, speed against size, from the table of presets in docs/benchmarks.md."""

import math
import re
import sys
from pathlib import Path
from typing import NamedTuple

DOCS = Path(__file__).resolve().parent.parent / "docs"
ROW = re.compile(r"^\| (H\.26[45] p\d|x26[45] \w+) \| (.+?) \| (.+?) \|", re.MULTILINE)
LEFT, RIGHT, TOP, BOTTOM = 60, 620, 20, 320
SLOWEST, FASTEST = 20, 10_000
PERCENT_STEP = 20
COLOURS = {"H.264": "#1a7f37", "H.265": "#0b5cad"}
PEER_COLOUR = "#b35900"


class Point(NamedTuple):
    name: str
    speed: float
    percent: float


def read_points() -> list[Point]:
    section = (DOCS / "benchmarks.md").read_text().split("\n### Presets\n")[1].split("\n#")[0]
    try:
        return [
            Point(name, float(speed.replace(",", "")), float(percent.removesuffix("%")))
            for name, speed, percent in ROW.findall(section)
        ]
    except ValueError as error:
        sys.exit(f"The table of presets lacks a figure: {error}")


def percent_ticks(points: list[Point]) -> range:
    """Leaves room for a label above and below the points."""
    lowest = math.floor(min(point.percent for point in points) / PERCENT_STEP - 0.5)
    highest = math.ceil(max(point.percent for point in points) / PERCENT_STEP + 0.5)
    return range(lowest * PERCENT_STEP, highest * PERCENT_STEP + 1, PERCENT_STEP)


def x_of(speed: float) -> int:
    return round(LEFT + (RIGHT - LEFT) * math.log(speed / SLOWEST, FASTEST / SLOWEST))


def y_of(percent: float, ticks: range) -> int:
    return round(BOTTOM - (BOTTOM - TOP) * (percent - ticks[0]) / (ticks[-1] - ticks[0]))


def text(x: int, y: int, words: str, anchor: str = "middle", colour: str = "#333") -> str:
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}" fill="{colour}">{words}</text>'


def axes(ticks: range) -> list[str]:
    parts = ['<rect width="640" height="370" fill="white"/>']
    for speed in (30, 100, 300, 1000, 3000):
        parts.append(f'<path d="M{x_of(speed)} {TOP}V{BOTTOM}" stroke="#ddd"/>')
        parts.append(text(x_of(speed), BOTTOM + 16, f"{speed:,}"))
    for percent in ticks:
        y = y_of(percent, ticks)
        parts.append(f'<path d="M{LEFT} {y}H{RIGHT}" stroke="#ddd"/>')
        parts.append(text(LEFT - 6, y + 4, f"{percent:+}%" if percent else "0%", "end"))
    caption = "BD-rate against x264 medium (lower is better), by 1080p frames a second"
    return [*parts, text((LEFT + RIGHT) // 2, BOTTOM + 38, caption)]


def main() -> None:
    points = read_points()
    ticks = percent_ticks(points)
    parts = axes(ticks)
    for name, speed, percent in points:
        encoder, preset = name.split()
        colour = COLOURS.get(encoder, PEER_COLOUR)
        x, y = x_of(speed), y_of(percent, ticks)
        parts.append(f'<circle cx="{x}" cy="{y}" r="4" fill="{colour}"/>')
        # Our presets lie too close together for all to have a label.
        if encoder not in COLOURS:
            parts.append(text(x, y - 9, name, colour=colour))
        elif preset in ("p1", "p4", "p7"):
            parts.append(text(x + 4, y + (17 if encoder == "H.265" else -9), preset, colour=colour))
    for row, (encoder, colour) in enumerate(COLOURS.items()):
        parts.append(
            text(LEFT + 12, TOP + 18 + 18 * row, f"gpucudaenc, {encoder}", "start", colour)
        )
    start = '<svg xmlns="http://www.w3.org/2000/svg" width="640" height="370"'
    start += ' font-family="sans-serif" font-size="12">'
    (DOCS / "presets.svg").write_text("\n".join([start, *parts, "</svg>\n"]))


if __name__ == "__main__":
    main()
