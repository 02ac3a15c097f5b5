"""Fail unless the docs hold exactly the tables that the committed records give. It takes about a minute."""

import sys
from pathlib import Path

import language_models
import real_language
from findings import load

PAGES = {
    "real-language.md": real_language.tables(load(real_language.MAIN)),
    "language-models.md": language_models.tables(),
}
for name, tables in PAGES.items():
    page = (Path(__file__).resolve().parents[1] / "docs" / name).read_text(encoding="utf-8")
    for table in tables:
        if table not in page:
            sys.exit(f"docs/{name} should hold:\n{table}")
