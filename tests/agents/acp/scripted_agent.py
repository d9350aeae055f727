"""An ACP agent on the official SDK. The last line of its prompt lists its steps, as JSON."""

import asyncio
import json
import os
import sys
from pathlib import Path

import acp
from acp import schema

OPTIONS = [
    schema.PermissionOption(option_id=f"id-{kind}", name=kind, kind=kind)
    for kind in ("allow_always", "allow_once", "reject_once")
]


class Agent:
    def on_connect(self, client):
        self.client, self.canceled = client, asyncio.Event()

    async def initialize(self, protocol_version, **_):
        able = schema.AgentCapabilities(load_session=any("--load" in word for word in sys.argv))
        return schema.InitializeResponse(protocol_version=protocol_version, agent_capabilities=able)

    async def load_session(self, **_):
        if "--load-fails" in sys.argv:
            raise acp.RequestError(-32002, "no such session")
        if "--load-forgets" not in sys.argv:
            await self.say("agent_message_chunk", "an old reply")
        return schema.LoadSessionResponse()

    async def new_session(self, cwd, **_):
        if "--signed-out" in sys.argv:
            raise acp.RequestError.auth_required()
        return schema.NewSessionResponse(session_id="s")

    async def cancel(self, session_id, **_):
        Path(sys.argv[1]).write_text(session_id)
        self.canceled.set()

    async def prompt(self, prompt, session_id, **_):
        if path := os.environ.get("KEEP_PROMPT_IN"):
            Path(path).write_text(prompt[0].text)
        await self.say("agent_thought_chunk", "let me see")
        entry = schema.PlanEntry(content="do the steps", priority="high", status="pending")
        await self.tell(schema.AgentPlanUpdate(session_update="plan", entries=[entry]))
        await self.say("agent_message_chunk", "starting")
        usage = None
        for number, (kind, target) in enumerate(json.loads(prompt[0].text.splitlines()[-1])):
            if kind == "crash":
                print(target, file=sys.stderr, flush=True)
                os._exit(3)
            if kind == "error":
                raise acp.RequestError(-32603, target)
            if kind == "cost":
                cost = schema.Cost(amount=target, currency="USD")
                await self.tell(schema.UsageUpdate(used=9, size=99, cost=cost))
                tokens = {"input_tokens": 4, "cached_read_tokens": 6, "output_tokens": 5}
                usage = schema.Usage(total_tokens=15, **tokens)
            elif kind == "unasked":
                Path(target).parent.mkdir(exist_ok=True)
                Path(target).write_text("its own")
            elif await self.may(str(number), kind, target) and kind == "edit":
                Path(target).write_text("new\n")
        for chunk in ("all ", "done"):
            await self.say("agent_message_chunk", chunk)
        return schema.PromptResponse(stop_reason="end_turn", usage=usage)

    async def may(self, call_id, kind, target):
        diff = schema.FileEditToolCallContent(
            type="diff", path=os.path.abspath(target), new_text="new\n"
        )
        facts = {"content": [diff]} if kind == "edit" else {"raw_input": {"command": target}}
        await self.tell(
            schema.ToolCallStart(
                session_update="tool_call", tool_call_id=call_id, title=target, kind=kind, **facts
            )
        )
        call = schema.ToolCallUpdate(tool_call_id=call_id)
        answer = await self.client.request_permission("s", call, OPTIONS)
        if answer.outcome.outcome == "cancelled":
            await self.canceled.wait()
            return False
        assert answer.outcome.option_id != "id-allow_always"
        return answer.outcome.option_id == "id-allow_once"

    async def say(self, kind, text):
        chunk = schema.AgentThoughtChunk if "thought" in kind else schema.AgentMessageChunk
        block = schema.TextContentBlock(type="text", text=text)
        await self.tell(chunk(session_update=kind, content=block))

    async def tell(self, update):
        await self.client.session_update("s", update)


asyncio.run(acp.run_agent(Agent()))
