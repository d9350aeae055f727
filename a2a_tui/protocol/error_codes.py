"""Error codes in the responses that we write."""

from enum import IntEnum


class ErrorCode(IntEnum):
    """The code of an error response.

    JSON-RPC's own codes where one fits; ours lie outside its reserved range and A2A's.
    """

    INVALID_REQUEST = -32600
    INVALID_PARAMS = -32602
    HANDLER_FAILED = -31000
    CANCELED = -31001
    REJECTED = -31002
    TIMED_OUT = -31003
    OUTPUT_REFUSED = -31004
    LIMIT_REACHED = -31005
    BRANCH_CHANGED = -31006
