"""A response and the metadata of its envelope."""

from collections.abc import Iterable
from typing import Any, Literal, Protocol

from pydantic import Field, model_validator

from a2a_tui.protocol import jsonfile, limits
from a2a_tui.protocol.error_codes import ErrorCode
from a2a_tui.protocol.jsonfile import Invalid, Model
from a2a_tui.protocol.request import Id, OptionalId
from a2a_tui.protocol.safe_names import media_type
from a2a_tui.protocol.task import State
from a2a_tui.protocol.usage import Usage
from a2a_tui.text import one_line

_STATE_OF_CODE: dict[int, State] = {
    ErrorCode.CANCELED: State.CANCELED,
    ErrorCode.REJECTED: State.REJECTED,
}


class Error(Model):
    code: int
    message: str


class ResponseHeader(Protocol):
    """Who answered a task and how it ended, and none of the answer's content."""

    processed_by: str | None

    @property
    def state(self) -> State: ...


class Response(Model):
    jsonrpc: Literal["2.0"] = "2.0"
    result: Any = None
    error: Error | None = None
    id: Id
    processed_by: OptionalId = None

    @model_validator(mode="after")
    def _has_one_outcome(self) -> "Response":
        if (self.result is None) == (self.error is None):
            raise ValueError('exactly one of "result" and "error" must be set')
        return self

    @property
    def state(self) -> State:
        if self.error:
            return _STATE_OF_CODE.get(self.error.code, State.FAILED)
        status = self.result.get("status") if isinstance(self.result, dict) else None
        return State(status) if status in ("input-required", "delegated") else State.COMPLETED

    @property
    def check_failed(self) -> bool:
        """Whether it completes a task with code that did not pass the check."""
        match self.result:
            case {"changed_files": list(), "check": {"passed": False}}:
                return self.state is State.COMPLETED
        return False

    @property
    def usage(self) -> Usage | None:
        """What the work cost, by the `usage` in the result or in the error's `data`."""
        holder = getattr(self.error, "data", None) if self.error else self.result
        given = holder.get("usage") if isinstance(holder, dict) else None
        # An assistant that was stopped before it reported anything makes any sum partial.
        return Usage(partial=True) if given == {"partial": True} else Usage.read(given)


class ListedFile(Model):
    name: str
    type: str | None = None
    description: str | None = None


class Metadata(Model):
    files: list[ListedFile] = Field(default_factory=list)


def parse_response(task_id: str, file_name: str, data: bytes) -> Response:
    if file_name.lower().endswith(".json.txt"):
        raise Invalid(one_line(f"its name has a second ending: rename it to {file_name[:-4]}"))
    try:
        response = jsonfile.load(Response, data)
    except Invalid:
        if file_name.lower().endswith(".json") or len(data) > limits.MESSAGE_BYTES:
            raise
        # Other participants may answer in another format; its text is then the result.
        return Response(id=task_id, result={"text": _plain_text(file_name, data)})
    if response.id != task_id:
        problem = f"is '{one_line(response.id, 60)}' but the file is named {file_name}"
        raise Invalid(jsonfile.describe(data, "id", problem))
    return response


def _plain_text(file_name: str, data: bytes) -> str:
    """Return the text of an answer that is not JSON.

    An answer may also be a picture or a PDF, which is not at fault for being no text.
    """
    is_text = file_name.lower().endswith((".txt", ".md", ".csv"))
    try:
        return jsonfile.text_of(data, "strict" if is_text else "replace")
    except UnicodeDecodeError as error:
        raise Invalid(jsonfile.encoding_problem(error)) from None


def success(call_id: object, agent_id: str, result: dict[str, Any], **extensions: Any) -> bytes:
    return jsonfile.dump(_fields(call_id, agent_id, result, None) | extensions)


def failure(call_id: object, agent_id: str, code: int, message: str, data: Any = None) -> bytes:
    error = {"code": int(code), "message": message} | ({} if data is None else {"data": data})
    return jsonfile.dump(_fields(call_id, agent_id, None, error))


def metadata(call_id: object, agent_id: str, summary: str, names: Iterable[str]) -> bytes:
    files = [{"name": name, "type": media_type(name), "description": name} for name in names]
    return jsonfile.dump(
        {
            "jsonrpc": "2.0",
            "id": call_id,
            "processed_by": agent_id,
            "timestamp": jsonfile.now(),
            "summary": summary,
            "files": files,
        }
    )


def _fields(call_id: object, agent_id: str, result: Any, error: Any) -> dict[str, Any]:
    outcome = {"result": result, "error": error}
    return {"jsonrpc": "2.0", **outcome, "id": call_id, "processed_by": agent_id}
