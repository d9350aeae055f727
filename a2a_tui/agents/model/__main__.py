from functools import partial

from a2a_tui.agents.handler import run_handler
from a2a_tui.agents.kinds import own_settings
from a2a_tui.agents.model.answering import answer

run_handler(partial(answer, own_settings()))
