from functools import partial

from a2a_tui.agents.handler import run_handler
from a2a_tui.agents.model.answering import answer
from a2a_tui.local.config import own_settings

run_handler(partial(answer, own_settings()))
