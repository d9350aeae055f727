"""One page of ListTasks."""

from a2a import types
from a2a.utils import task as rules
from a2a.utils.constants import DEFAULT_LIST_TASKS_PAGE_SIZE
from a2a.utils.errors import InvalidParamsError
from google.protobuf.json_format import ParseDict

from a2a_tui.gateway.allowance import Allowance
from a2a_tui.gateway.views import TaskView, state_name


def page_of(views: list[TaskView], asked: types.ListTasksRequest) -> types.ListTasksResponse:
    """The latest change first. A token holds a position, so any gateway can go on from it."""
    size = asked.page_size if asked.HasField("page_size") else DEFAULT_LIST_TASKS_PAGE_SIZE
    rules.validate_page_size(size)
    matching = sorted((view for view in views if _matches(view, asked)), key=_order, reverse=True)
    rest = matching
    if asked.page_token:
        if (cursor := rules.decode_list_tasks_cursor(asked.page_token)) is None:
            raise InvalidParamsError("the pageToken is not one that this server gave")
        rest = [view for view in matching if _order(view) < cursor.sort_key()]
    page = types.ListTasksResponse(page_size=size, total_size=len(matching))
    allowance = Allowance()
    for view in rest[:size]:
        task = ParseDict(view.task(allowance, artifacts=asked.include_artifacts), types.Task())
        page.tasks.append(rules.apply_history_length(task, asked))
    if len(rest) > size:
        page.next_page_token = rules.encode_list_tasks_cursor(_position(rest[size - 1]))
    return page


def _matches(view: TaskView, asked: types.ListTasksRequest) -> bool:
    return (
        asked.context_id in ("", view.context_id)
        and (not asked.status or types.TaskState.Name(asked.status) == state_name(view.state))
        and _nanoseconds(view) >= asked.status_timestamp_after.ToNanoseconds()
    )


def _nanoseconds(view: TaskView) -> int:
    return round(view.updated * 1000) * 10**6


def _position(view: TaskView) -> rules.ListTasksCursor:
    return rules.ListTasksCursor(_nanoseconds(view), view.id)


def _order(view: TaskView) -> tuple[bool, int, str]:
    return _position(view).sort_key()
