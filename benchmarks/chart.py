"""Draws Trueup beside its peers, from the figures that `make bench` saved."""

import argparse
import json
import sys
import textwrap
from pathlib import Path
from xml.sax.saxutils import escape

import figures
from run import FOLDER, SAVED

# It has no background, and each colour stands out from white as well as from black.
GREY, BLUE, RED = "#767676", "#2f7bd9", "#d9453d"
COLUMNS, COLUMN, GAP = 2, 420, 20
NAMES, BARS, LINE = 72, 250, 17
# As many characters as fit in a column.
TITLE = 52


def comparisons(results):
    return [
        (name, figure)
        for name, result in results.items()
        for figure in result["figures"]
        if "bound" in figure and "Trueup" in figure.get("sides", ())
    ]


def text(x, y, words, colour=GREY, more=""):
    return f'<text x="{x:.0f}" y="{y}" fill="{colour}"{more}>{escape(words)}</text>'


def title(name, figure):
    return textwrap.wrap(f"{name}: {figure['what']}", TITLE)


def panel(name, figure):
    """A title, the target, and a bar for each side, from zero and to the panel's own scale."""
    _, target, verdict = figures.cells(figure)
    standing = figures.amount(figure["value"], figure["unit"])
    standing += f"; the target is {target}: {verdict.lower()}"
    lines = title(name, figure)
    for row, line in enumerate(lines, 1):
        yield text(0, row * LINE, line, more=' font-weight="bold"')
    yield text(0, (len(lines) + 1) * LINE, standing, GREY if figure["met"] else RED)
    longest = max(figure["sides"].values()) or 1
    for row, (side, value) in enumerate(figure["sides"].items(), len(lines) + 2):
        colour = BLUE if side == "Trueup" else GREY
        y, width = row * LINE + 2, max(BARS * value / longest, 1)
        yield text(0, y, side, colour)
        yield f'<rect x="{NAMES}" y="{y - 10}" width="{width:.1f}" height="12" fill="{colour}"/>'
        yield text(NAMES + width + 6, y, figures.amount(value, figure["of"]), colour)


def draw(compared):
    parts, top = [], 0
    for start in range(0, len(compared), COLUMNS):
        row = compared[start : start + COLUMNS]
        for column, each in enumerate(row):
            place = f"translate({column * (COLUMN + GAP)} {top})"
            parts += [f'<g transform="{place}">', *panel(*each), "</g>"]
        top += (2 + max(len(title(*each)) + len(each[1]["sides"]) for each in row)) * LINE
    size = f'viewBox="0 0 {COLUMNS * (COLUMN + GAP) - GAP} {top}"'
    font = 'font-family="Helvetica, Arial, sans-serif" font-size="13"'
    head = f'<svg xmlns="http://www.w3.org/2000/svg" {size} {font} role="img">'
    return "\n".join([head, "<title>Trueup beside its peers</title>", *parts, "</svg>\n"])


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--figures", type=Path, default=SAVED, help="default: %(default)s")
    parser.add_argument("--to", type=Path, default=FOLDER.parent / "docs" / "speed.svg")
    options = parser.parse_args(arguments)
    results = json.loads(options.figures.read_text()) if options.figures.exists() else {}
    if not (compared := comparisons(results)):
        sys.exit(f"{options.figures} has no figure beside a peer's; run `make bench` first")
    options.to.write_text(draw(compared))
    print(f"drew {len(compared)} comparisons in {options.to}")


if __name__ == "__main__":
    main()
