from pathlib import Path

import pytest

DATA = Path(__file__).parents[3] / "shared" / "data"


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Write a file into the folder that both the test and the `bbench` fixture run in."""
    monkeypatch.chdir(tmp_path)

    def write(content, name="in.txt"):
        path = Path(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return name

    return write


@pytest.fixture
def data():
    if not DATA.is_dir():
        pytest.skip("the real treebanks are not part of the repository")
    return DATA
