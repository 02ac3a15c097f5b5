"""Rebuild every committed figure, and every table that comes from the committed records.

Usage: .venv/bin/python scripts/rebuild.py [--check]

With --check it draws and writes nothing, and fails if a page differs from what the records give.
"""

import argparse
import sys

import atlas
import controls
import findings
import language_models
import real_language_page
import urnng_steps
from committed import PLACE, ROOT, filled, pages


def main(check: bool) -> None:
    studies = atlas, findings, real_language_page, urnng_steps, language_models, controls
    tables = {name: table for study in studies for name, table in study.tables().items()}
    texts = {page: filled(page.read_text(encoding="utf-8"), tables) for page in pages()}
    texts |= atlas.pages() | findings.pages()
    if unmatched := tables.keys() ^ {name for text in texts.values() for name in PLACE.findall(text)}:
        sys.exit(f"These are tables with no place in a page, or places with no table: {sorted(unmatched)}")
    stale = [page for page, text in texts.items() if not page.exists() or page.read_text("utf-8") != text]
    names = ", ".join(str(page.relative_to(ROOT)) for page in stale)
    if check:
        sys.exit(f"The records no longer give {names}. Run scripts/rebuild.py." if stale else 0)
    for page in stale:
        page.write_text(texts[page], encoding="utf-8")
    for study in (atlas, findings, real_language_page, controls):
        study.draw()
    print(f"Drew the figures, and rewrote {names}." if stale else "Drew the figures. No table changed.")


if __name__ == "__main__":
    arguments = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    arguments.add_argument("--check", action="store_true", help="only compare the pages with the records")
    main(arguments.parse_args().check)
