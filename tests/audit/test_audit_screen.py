from a2a_tui.audit.findings import acknowledge
from a2a_tui.audit.report import audit
from tests.audit.checking import edit, pushed
from tests.tui.driving import console


async def test_findings_are_read_and_acknowledged(ann, plain):
    edit(plain, "outbox/res_t.json", "done", "[red]forged")
    plain.git("rm", "archive/t.json", "attachments/t/in.txt")
    commit = pushed(plain)
    ann.sync()
    async with console(ann.bus, (80, 24)) as me:
        await me.press("V")
        await me.sees("3 open findings", "Response edited", commit)
        await me.press("G")
        await me.sees("Path    outbox/res_t.json", "[red]forged")
        await me.press("a", "enter")
        await me.sees("Give a reason")
        await me.press(*"a fix", "enter")
        await me.sees("2 open findings, 1 acknowledged", "Acknowledged by ann: a fix")
        await me.press("A", *"private", "enter")
        await me.sees("no open findings, 3 acknowledged")
    assert audit(ann.bus).ok


async def test_a_read_only_console_audits_and_signs_nothing(ann):
    async with console(ann.bus, (80, 24), read_only=True) as me:
        await me.press("V")
        await me.sees("No findings.", "Again")
        assert "Acknowledge" not in me.screen()


async def test_it_opens_on_the_first_finding_that_is_still_open(ann, plain):
    edit(plain, "outbox/res_t.json", "done", "forged")
    pushed(plain)
    plain.git("rm", "attachments/t/in.txt")
    pushed(plain)
    ann.sync()
    acknowledge(ann.bus, audit(ann.bus).findings[:1], "known")
    async with console(ann.bus, (80, 24)) as me:
        await me.press("V")
        await me.sees("1 open finding, 1 acknowledged", "Path    attachments/t/in.txt")
