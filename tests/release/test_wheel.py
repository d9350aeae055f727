import json
import subprocess
import sys
import sysconfig
import venv
import zipfile
from pathlib import Path

ROOT = Path(__file__).parents[2]


def run(*command, cwd):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_a_wheel_does_the_main_job_outside_the_checkout(tmp_path):
    run(sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path, cwd=ROOT)
    (wheel,) = tmp_path.glob("*.whl")
    sources = (path for path in ROOT.glob("a2a_tui/**/*.*") if "__pycache__" not in path.parts)
    with zipfile.ZipFile(wheel) as packed:
        assert {str(path.relative_to(ROOT)) for path in sources} <= set(packed.namelist())

    venv.create(home := tmp_path / "venv", symlinks=True)
    pip = (sys.executable, "-m", "pip", "--python", home / "bin/python")
    run(*pip, "install", "--no-deps", "--no-index", "--no-compile", wheel, cwd=tmp_path)
    # It borrows our libraries. Their own .pth files, which lead to the checkout, stay unread.
    (packages,) = home.glob("lib/*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))

    def program(*arguments):
        return run(home / "bin/a2a-tui", *arguments, cwd=tmp_path)

    (tmp_path / "orders.csv").write_text("item,price\ntea,2\njam,4\n")
    program("send", "--to", "data_analyst", "--attach", "orders.csv", "--id", "first")
    program("work", "--drain")
    assert json.loads(program("show", "first", "--json"))["response"]["result"]["row_count"] == 2
