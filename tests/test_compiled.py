"""The traps in Numba's cache, each in a new process with a package of two kernels."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import taxostream

CALLEE = "from taxostream.compiled import inlined\n@inlined\ndef number(): return {}\n"
CALLER = """
from taxostream.callee import number
from taxostream.compiled import kernel
@kernel
def answer(): return number()
"""
ASK = "from taxostream.caller import answer; print(answer(), len(answer.stats.cache_hits))"


@pytest.fixture
def ask(tmp_path):
    package = tmp_path / "taxostream"
    package.mkdir()
    for name in ("__init__.py", "compiled.py", "limits.py"):
        shutil.copy(Path(taxostream.__file__).with_name(name), package)
    (package / "callee.py").write_text(CALLEE.format(1))
    (package / "caller.py").write_text(CALLER)

    def run(cache=tmp_path / "cache"):
        env = {**os.environ, "NUMBA_CACHE_DIR": str(cache), "XDG_CACHE_HOME": str(cache)}
        command = [sys.executable, "-B", "-c", ASK]
        return subprocess.check_output(command, cwd=tmp_path, env=env, text=True).split()

    return run


def test_the_cache_is_used_until_a_callee_changes_or_a_file_is_cut(ask, tmp_path):
    assert (ask(), ask()) == (["1", "0"], ["1", "1"])
    (tmp_path / "taxostream" / "callee.py").write_text(CALLEE.format(2))
    assert ask() == ["2", "0"]
    for pattern in ("*.nbc", "*.nbi"):
        for path in (tmp_path / "cache").rglob(pattern):
            path.write_bytes(path.read_bytes()[:40])
        assert ask() == ["2", "0"]
    assert ask() == ["2", "1"]


def test_a_changed_constant_of_another_module_is_noticed(ask, tmp_path):
    callee = "from taxostream.constant import NUMBER\n" + CALLEE.format("NUMBER")
    (tmp_path / "taxostream" / "callee.py").write_text(callee)
    for number in "12":
        (tmp_path / "taxostream" / "constant.py").write_text(f"NUMBER = {number}")
        assert ask() == [number, "0"]


def test_kernels_run_where_nothing_is_writable(ask, tmp_path):
    """A file in the way stops even root from making a folder."""
    (tmp_path / "taxostream" / "__pycache__").touch()
    assert ask(cache=tmp_path / "taxostream" / "callee.py" / "cache") == ["1", "0"]
