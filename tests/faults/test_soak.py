import shutil
from argparse import Namespace

from scripts.soak import Soak, run


def test_a_small_soak_passes_and_its_check_can_fail(tmp_path):
    soak = Soak(tmp_path, Namespace(clones=2, tasks=12, kills=2, jobs=2, seed=1))
    soak.set_up()
    soak.work()
    assert soak.problems() == []

    final = tmp_path / "final"
    git = ("git", "-C", final, "-c", "user.name=plain", "-c", "user.email=plain@example.org")
    with (final / "outbox/res_task-00000.json").open("a") as answer:
        answer.write("\n")
    (final / "archive/task-00001.json").unlink()
    run(*git, "commit", "-am", "Spoil two tasks")
    run(*git, "push")
    shutil.rmtree(final)
    assert soak.problems()[:2] == [
        "task-00000 was answered 2 times",
        "task-00001 is not archived as it was sent",
    ]
