import io

import openpyxl
import pytest


@pytest.fixture
def save(tmp_path, monkeypatch):
    """Writes text, bytes, or the rows of each sheet, and returns the file's name."""
    monkeypatch.chdir(tmp_path)

    def save(name, content):
        if isinstance(content, dict):
            book = openpyxl.Workbook(write_only=True)
            for title, rows in content.items():
                sheet = book.create_sheet(title)
                for row in rows:
                    sheet.append(row)
            book.save(out := io.BytesIO())
            content = out.getvalue()
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return name

    return save
