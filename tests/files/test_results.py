import csv
import io

import pytest

from taxostream.events import Result
from taxostream.files import CSV_HEADER, format_csv


def row(result):
    text = (CSV_HEADER + format_csv([result])).decode()
    (found,) = csv.DictReader(io.StringIO(text, newline=""))
    return found


def test_a_row():
    found = row(Result(-7, "labeled", "2", ["Sports", 'Golf, "mini"'], ["1", "2"], 0.5, "v1"))
    wanted = ["-7", "labeled", "2", 'Sports > Golf, "mini"', "1 > 2", "0.5", "v1", "", "", ""]
    assert list(found.values()) == wanted


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1+1", "@SUM(A1)", " =1", "\tx", "\r=1", "＝1"])
def test_no_cell_is_a_formula(text):
    found = row(Result(text, "error", text, [text], [text], 0.0, text, text))
    for column in ("id", "category", "path", "path_ids", "model", "reason"):
        assert found[column] == "'" + text
