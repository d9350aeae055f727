import copy
import dataclasses
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from pydantic import TypeAdapter, ValidationError

from a2a_tui.lazy_dataclasses import dataclass


def unused_classes():
    @dataclass(frozen=True)
    class Base:
        name: str
        notes: list[str] = dataclasses.field(default_factory=list, compare=False)

    @dataclass(frozen=True)
    class Child(Base):
        size: int = 0

    return Base, Child


def test_methods_come_with_the_first_instance():
    base, child = unused_classes()
    assert "__init__" not in vars(base) and "__init__" not in vars(child)
    one = child("a", size=1)
    assert one == child("a", ["other"], 1) == copy.deepcopy(one) != dataclasses.replace(one, size=2)
    assert len({one, child("a", size=1), base("a")}) == 2
    assert dataclasses.asdict(one) == {"name": "a", "notes": [], "size": 1}
    with pytest.raises(dataclasses.FrozenInstanceError):
        one.size = 2
    with pytest.raises(TypeError, match="name"):
        child()


def test_an_unused_class_has_its_fields_and_can_be_extended():
    assert [f.name for f in dataclasses.fields(unused_classes()[1])] == ["name", "notes", "size"]

    @dataclasses.dataclass(frozen=True)
    class Longer(unused_classes()[1]):
        more: int = 0

    assert dataclasses.astuple(Longer("a", more=3)) == ("a", [], 0, 3)


def test_pydantic_checks_an_unused_class():
    child = unused_classes()[1]
    adapter = TypeAdapter(list[child])
    assert adapter.validate_python([{"name": "a", "size": "2"}]) == [child("a", size=2)]
    with pytest.raises(ValidationError):
        adapter.validate_python([{"size": 2}])


def test_an_exception_keeps_its_arguments():
    @dataclass
    class Refused(Exception):
        why: str

    assert str(Refused("full")) == "full"


def test_threads_that_meet_at_the_first_use_all_get_a_whole_class(request):
    usual = sys.getswitchinterval()
    request.addfinalizer(lambda: sys.setswitchinterval(usual))
    sys.setswitchinterval(1e-6)
    together = threading.Barrier(4)

    def use(child):
        together.wait()
        return len({child("a"), child("a")})

    with ThreadPoolExecutor(4) as pool:
        for _ in range(10):
            assert list(pool.map(use, [unused_classes()[1]] * 4)) == [1] * 4
