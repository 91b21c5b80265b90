import pytest


@pytest.fixture
def in_blocks(monkeypatch):
    """Makes every file a large one, with a few rows in a block."""

    def shrink(rows=3):
        monkeypatch.setattr("weakly.tables.files.LARGE_BYTES", 0)
        monkeypatch.setattr("weakly.tables.files.BLOCK_ROWS", rows)
        monkeypatch.setattr("weakly.tables.formats.ranges.BLOCK_BYTES", 40 * rows)
        monkeypatch.setattr("weakly.tables.formats.ranges._BLOCK_LINES", rows)

    return shrink
