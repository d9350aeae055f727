from a2a_tui.agents.handler import run_handler
from a2a_tui.agents.kinds import own_settings
from a2a_tui.agents.preset.run_assistant import answer

run_handler(lambda job: answer(own_settings(), job))
