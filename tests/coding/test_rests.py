"""A coding task that is given back at a usage limit goes on from its edits."""

from a2a_tui.tasks.cancel import cancel
from a2a_tui.tasks.submit import iterate
from tests.coding.project import GIT, in_both_places

LATER = """echo '{"status": "retry-later"}'"""


@in_both_places
def test_each_round_goes_on_from_the_last(project, dev, shared):
    project.add_agent(shared_checkout=shared)
    project.write("b.txt", "the user's own edit\n")
    project.send(
        f"""
        if [ -e two.txt ]; then echo $A2A_RESUMED > three.txt; exit; fi
        if [ -e one.txt ]; then echo 2 > two.txt; rm a.txt
        else echo 1 > one.txt; git add one.txt; {GIT} commit -qm One; echo more >> src/c.txt; fi
        {LATER}
        """,
        "t",
    )
    for number in range(2):
        before = project.state()
        assert dev.drain() and dev.state("t") == "submitted"
        assert project.state() == before
        project.write(f"meanwhile-{number}.txt", "main moves on\n")
        project.git("add", f"meanwhile-{number}.txt")
        project.git("commit", "-m", "Meanwhile")
        dev.bus.rests.wake("coder")
    assert dev.drain()
    result = project.outcome("t")
    assert result["changed_files"] == ["a.txt", "one.txt", "src/c.txt", "three.txt", "two.txt"]
    assert (result["branch"], result["base"]) == ("a2a/t", project.base)
    assert project.git("show", "a2a/t:three.txt") == "1"


@in_both_places
def test_a_task_canceled_during_the_rest_keeps_its_edits_for_an_iteration(project, dev, shared):
    project.add_agent(shared_checkout=shared)
    project.send(f"echo 1 > one.txt; {LATER}", "t")
    dev.drain()
    cancel(dev.bus, "t")
    dev.bus.rests.wake("coder")
    child = iterate(dev.bus, "t", "echo 2 > two.txt").id
    assert dev.drain()
    assert project.outcome(child)["changed_files"] == ["one.txt", "two.txt"]
