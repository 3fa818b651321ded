#!/usr/bin/env python3
"""Draws speed against size. usage: ./dev bench presets | plot_presets.py >docs/presets.svg"""

import math
import re
import sys

ROW = re.compile(r"(.+), beside x264 veryfast +(\S+) +(\S+) .*\n +size, mean of the clips +(\S+)")
LEFT, RIGHT, TOP, BOTTOM = 60, 620, 20, 320
SLOWEST, FASTEST, SMALLEST, LARGEST = 20, 5000, -25, 100


def x_of(speed: float) -> int:
    return round(LEFT + (RIGHT - LEFT) * math.log(speed / SLOWEST, FASTEST / SLOWEST))


def y_of(percent: float) -> int:
    return round(BOTTOM - (BOTTOM - TOP) * (percent - SMALLEST) / (LARGEST - SMALLEST))


def text(x: int, y: int, words: str, anchor: str = "middle", colour: str = "#333") -> str:
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}" fill="{colour}">{words}</text>'


def axes() -> list[str]:
    parts = ['<rect width="640" height="370" fill="white"/>']
    for speed in (30, 100, 300, 1000, 3000):
        parts.append(f'<path d="M{x_of(speed)} {TOP}V{BOTTOM}" stroke="#ddd"/>')
        parts.append(text(x_of(speed), BOTTOM + 16, f"{speed:,}"))
    for percent in range(SMALLEST, LARGEST + 1, 25):
        parts.append(f'<path d="M{LEFT} {y_of(percent)}H{RIGHT}" stroke="#ddd"/>')
        parts.append(text(LEFT - 6, y_of(percent) + 4, f"{percent:+}%", "end"))
    caption = "BD-rate against x264 veryfast (lower is better), by 1080p frames a second"
    return [*parts, text((LEFT + RIGHT) // 2, BOTTOM + 38, caption)]


def main() -> None:
    rows = ROW.findall(sys.stdin.read())
    if not rows:
        sys.exit("The input is not the output of ./dev bench presets.")
    points = [(name, float(speed), float(size) - 100) for name, speed, _, size in rows]
    points.append(("x264 veryfast", float(rows[0][2]), 0))
    parts = axes()
    for index, (name, speed, percent) in enumerate(points):
        ours = not name.startswith("x264")
        if ours and not name.endswith(" high"):
            continue
        colour, x, y = "#1a7f37" if ours else "#b35900", x_of(speed), y_of(percent)
        parts.append(f'<circle cx="{x}" cy="{y}" r="4" fill="{colour}"/>')
        label = name.removesuffix(" high")
        parts.append(
            text(
                x,
                y + (17 if index % 2 == 0 and name != "x264 veryfast" else -9),
                label,
                colour=colour,
            )
        )
    print('<svg xmlns="http://www.w3.org/2000/svg" width="640" height="370"', end=" ")
    print('font-family="sans-serif" font-size="12">', *parts, "</svg>", sep="\n")


if __name__ == "__main__":
    main()
