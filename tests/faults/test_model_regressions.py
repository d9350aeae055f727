"""Faults that the model found, each as the shortest history that shows it."""

import pytest

from a2a_tui.tasks.cancel import cancel
from tests.faults.model_cluster import Cluster


@pytest.fixture
def cluster(tmp_path):
    cluster = Cluster(tmp_path)
    cluster.plain.drop("t1", recipient_id="echo")
    cluster.plain.push()
    yield cluster
    cluster.close()


@pytest.mark.parametrize("fault", [None, "lands, cut off", "lands, killed"])
def test_a_claim_with_no_result_is_cleared_once_someone_answers_by_hand(cluster, fault):
    holder, other, plain = cluster.nodes[0], cluster.nodes[1], cluster.plain
    cluster.attempt(holder, holder.turn, fault)
    cancel(other.bus, "t1")
    plain.git("pull")
    plain.answer("t1", source="processing")
    plain.push()
    if fault is None:
        holder.restart()
    cluster.network.cut_off.clear()

    cluster.attempt(holder, holder.turn, "dropped, cut off")
    cluster.network.cut_off.clear()
    assert holder.turn()

    left = [path for path in cluster.world.paths() if "t1" in path]
    assert left == ["archive/t1.json", "outbox/res_t1.json"]
    assert holder.bus.runs.all() == []
