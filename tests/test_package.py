"""The package as users get it: installed into an empty environment, away from the checkout."""

import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from cli.user import SEED, lines

ROOT = Path(__file__).parents[1]


def run(*command, **options):
    done = subprocess.run([*map(str, command)], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    if not shutil.which("uv"):
        pytest.skip("uv is not on PATH")
    folder = tmp_path_factory.mktemp("dist")
    run("uv", "build", "--wheel", "--out-dir", folder, ROOT)
    return next(folder.glob("*.whl"))


def test_the_wheel_has_two_packages_with_all_their_files(wheel):
    packed = {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in name}
    assert packed == {
        path.relative_to(ROOT / folder).as_posix()
        for folder in ("shared", "services")
        for path in (ROOT / folder).rglob("*")
        if path.is_file() and "__pycache__" not in path.parts
    }


def test_the_installed_wheel_trains_and_classifies(wheel, tmp_path):
    run("uv", "venv", "--python", sys.executable, "env", cwd=tmp_path)
    pins = ROOT / "constraints.txt"
    run("uv", "pip", "install", "--python", "env", "--constraint", pins, wheel, cwd=tmp_path)
    env = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    (tmp_path / "pages.jsonl").write_bytes(lines(SEED))

    def taxostream(*arguments, **options):
        return run(tmp_path / "env/bin/taxostream", *arguments, cwd=tmp_path, env=env, **options)

    assert "macro-F1" in taxostream("train", "pages.jsonl", "--out", "m")
    result = json.loads(taxostream("classify", "m", input=lines(SEED[:1]).decode()))
    assert result["path"] == SEED[0].label


def test_the_library_never_imports_the_services():
    sources = (ROOT / "shared").rglob("*.py")
    assert [path.name for path in sources if "taxostream_services" in path.read_text()] == []
