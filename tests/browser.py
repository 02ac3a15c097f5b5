"""What a real browser makes of a page."""

import json
import re
import shutil
import subprocess
from urllib.parse import unquote

import pytest

# The page forbids scripts, so another page frames it and looks inside.
_FRAME = """<iframe width="400" src="{address}" onload="
  const page = this.contentDocument, all = (tag) => [...page.querySelectorAll(tag)];
  const folded_height = page.documentElement.scrollHeight;
  all('details').forEach((part) => part.open = true);
  document.body.textContent = encodeURIComponent(JSON.stringify({{
    folded_height,
    opening: page.querySelector('p').innerText,
    drawn: all('img').map((image) => image.naturalWidth > 0),
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    dead_links: all('a').filter((link) => !page.getElementById(link.hash.slice(1))).length,
    text: page.body.innerText,
  }}))"></iframe>"""
_FLAGS = (
    "headless no-sandbox disable-gpu disable-quic no-first-run disable-background-networking "
    "disable-component-update disable-sync allow-file-access-from-files dump-dom"
)


def seen_on_a_phone(page, scratch):
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not installed")
    (frame := scratch / "frame.html").write_text(_FRAME.format(address=page.as_uri()))
    command = [chromium, *(f"--{flag}" for flag in _FLAGS.split()), f"--user-data-dir={scratch / 'profile'}"]
    shown = subprocess.run(
        [*command, frame.as_uri()], capture_output=True, text=True, timeout=120, check=True
    )
    return json.loads(unquote(re.search(r"<body>(%7B\S*%7D)", shown.stdout)[1]))
