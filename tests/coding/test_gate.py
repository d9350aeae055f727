"""P4."""


def test_a_failure_is_in_the_result_and_goes_back_as_an_iteration(project):
    script = """
    if [ -z "$A2A_CONTEXT_DIR" ]; then echo BAD > x; rm b.txt
    elif [ ! -e y ]; then grep -o 'x:BAD' | head -1 > y
    else echo good > x; fi"""
    project.add_agent(script=script, check="sh -c '! grep -H ^BAD \"$@\"' sh {files}")
    check = project.run("Write x")["check"]
    assert check["output"] == "x:BAD\nthe check exited with status 1"
    assert (check["passed"], check["files"]) == (False, ["x"])
    task_id = "t"
    for passes in (False, True):  # The first revision leaves x as it was.
        task_id = project.dev.cli("code", "fix", task_id).stdout.strip()
        assert project.dev.drain()
        assert project.outcome(task_id)["check"]["passed"] is passes
    assert project.git("show", f"a2a/{task_id}:y") == "x:BAD"
    assert "no failed check" in project.dev.cli("code", "fix", task_id, status=2).stderr


def test_a_files_name_is_never_an_option_or_shell_code(project):
    script = "echo 1 > ./--help; echo 2 > '$(touch ran)'"
    project.add_agent(check="cat {files}")
    assert project.run(script)["check"]["output"] == "2\n1\n"
    project.add_agent(check="sh -c 'cat {files}'")
    check = project.run(script, "u")["check"]
    assert not check["passed"] and "as its own word" in check["output"]


def test_a_check_that_rewrites_a_file_does_not_vouch_for_the_commit(project):
    project.add_agent(check="sh -c 'echo cache > other; echo tidy > x'")
    assert project.run("echo tidy > x")["check"]["passed"]
    check = project.run("echo messy > x", "u")["check"]
    assert not check["passed"] and "rewrote x," in check["output"]
    assert project.git("show", "a2a/u:x") == "messy"


def test_a_fix_is_listed_under_its_task_and_merging_without_it_warns(project):
    script = 'if [ -z "$A2A_CONTEXT_DIR" ]; then echo BAD > x; else echo good > x; fi'
    project.add_agent(script=script, check="grep good {files}")
    project.run("Write x")
    project.run("Another", "u")
    fix = project.dev.cli("code", "fix", "t").stdout.strip()
    assert "it is submitted" in project.dev.cli("code", "merge", fix, status=2).stderr
    assert project.dev.drain()
    rows = project.dev.cli("code", "list").stdout.splitlines()[1:4]
    assert [row.split()[0] for row in rows] == ["t", fix[:8], "u"]
    assert ["└" in row for row in rows] == [False, True, False]
    said = project.dev.cli("code", "merge", "t").stderr
    assert "Its check failed" in said and f"{fix[:8]} continues it" in said
    assert "warning" not in project.dev.cli("code", "merge", fix).stderr
    assert "already merged" in project.dev.cli("code", "merge", fix, status=1).stderr
