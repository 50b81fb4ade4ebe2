"""Pins what has been added to the public surface: `python -m tests.frozen.pin`."""

import argparse
import pkgutil
from pathlib import Path

PINS = Path(__file__).with_name("pins")
SURFACES = {
    "python": "python_api:facts",
    "commands": "commands:facts",
    "json": "documents:facts",
    "routes": "routes:facts",
    "stored": "stored:bodies",
    "types": "stored:types",
}


def pinned(surface):
    file = PINS / f"{surface}.txt"
    return set(file.read_text().splitlines()) if file.exists() else set()


def present(surface):
    return set(pkgutil.resolve_name(f"tests.frozen.{SURFACES[surface]}")())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--unreleased", action="store_true", help="also drop what no longer holds")
    asked = parser.parse_args()
    for surface in SURFACES:
        old, new = pinned(surface), present(surface)
        lines = sorted(new if asked.unreleased else old | new)
        (PINS / f"{surface}.txt").write_text("".join(f"{each}\n" for each in lines))
        print(f"{surface}: {len(new - old)} added, {len(old - new)} no longer hold")


if __name__ == "__main__":
    main()
