from a2a_tui.agents.analyst.capabilities import answer
from a2a_tui.agents.handler import run_handler

run_handler(answer)
