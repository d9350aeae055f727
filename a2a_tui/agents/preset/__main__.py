from a2a_tui.agents.handler import run_handler
from a2a_tui.agents.preset.run_assistant import answer
from a2a_tui.local.config import own_settings

run_handler(lambda job: answer(own_settings(), job))
