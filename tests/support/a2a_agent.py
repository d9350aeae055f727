"""An agent on the official A2A SDK that knows nothing of the bus. Its first word picks its act."""

import asyncio
import socket
import threading
from contextlib import contextmanager

import uvicorn
from a2a import types
from a2a.helpers import new_task_from_user_message, new_text_message
from a2a.server.agent_execution import AgentExecutor
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.routes import create_agent_card_routes, create_jsonrpc_routes, create_rest_routes
from a2a.server.tasks import InMemoryTaskStore, TaskUpdater
from google.protobuf.json_format import ParseDict
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import Response

from tests.support.world import eventually

BINARY = bytes(range(256)) * 400


class StockAgent(AgentExecutor):
    def __init__(self, url):
        self.url = url
        self.messages, self.canceled, self.requests = [], [], []
        self.release = threading.Event()
        self.admits = lambda request: True
        self.retry_after = None
        self.refusal = ""
        self.is_down = self.breaks_streams = False

    async def execute(self, context, event_queue):
        message = context.message
        self.messages.append(message)
        act = context.get_user_input().partition(" ")[0]
        if act == "chat":
            await event_queue.enqueue_event(new_text_message("hi", context_id=context.context_id))
            return
        if not context.current_task:
            await event_queue.enqueue_event(new_task_from_user_message(message))
        task = TaskUpdater(event_queue, context.task_id, context.context_id)

        def saying(text):
            return task.new_agent_message([types.Part(text=text)])

        await task.start_work(saying("warming up"))
        while act == "hold" and not self.release.is_set():
            await asyncio.sleep(0.05)
        endings = {
            "ask": (task.requires_input, "Which colour?"),
            "fail": (task.failed, f"no paper at {self.url}"),
            "reject": (task.reject, "not my job"),
            "login": (task.requires_auth, "sign in first"),
        }
        if act in endings:
            end, words = endings[act]
            await end(saying(words))
            return
        echo = [types.Part(text=p.text.upper()) if p.text else p for p in message.parts]
        await task.add_artifact(echo, name="echo")
        await task.complete()

    async def cancel(self, context, event_queue):
        self.canceled.append(context.task_id)
        await TaskUpdater(event_queue, context.task_id, context.context_id).cancel()


@contextmanager
def stock_agent(binding="JSONRPC", version="1.0", streaming=True, port=0, **card_fields):
    listener = socket.create_server(("127.0.0.1", port))
    agent = StockAgent(f"http://127.0.0.1:{listener.getsockname()[1]}")
    interface = {"url": agent.url, "protocolBinding": binding, "protocolVersion": version}
    described = {
        "name": "Shouter",
        "description": "Says it louder",
        "version": "1",
        "supportedInterfaces": [interface],
        "capabilities": {"streaming": streaming},
        "defaultInputModes": ["*/*"],
        "defaultOutputModes": ["*/*"],
        "skills": [{"id": "shout", "name": "Shout", "description": "Loud", "tags": ["text"]}],
    }
    card = ParseDict(described | card_fields, types.AgentCard())
    handler = DefaultRequestHandler(agent, InMemoryTaskStore(), card)
    routes = create_jsonrpc_routes(handler, "/", enable_v0_3_compat=version == "0.3")
    if binding == "HTTP+JSON":
        routes = create_rest_routes(handler)
    inner = Starlette(routes=[*create_agent_card_routes(card), *routes])

    async def app(scope, receive, send):
        request = Request(scope)
        agent.requests.append(request)
        is_admitted = "well-known" in request.url.path or agent.admits(request)
        status = 503 if agent.is_down else None if is_admitted else 401
        if agent.retry_after and "well-known" not in request.url.path:
            headers = {"Retry-After": agent.retry_after}
            await Response(agent.refusal, 429, headers)(scope, receive, send)
            return

        async def sending(message):
            await send(message)
            if agent.breaks_streams and message.get("more_body"):
                raise ConnectionError("cut after the first event")

        await (Response(status_code=status) if status else inner)(scope, receive, sending)

    options = {"log_level": "critical", "lifespan": "off", "timeout_graceful_shutdown": 1}
    server = uvicorn.Server(uvicorn.Config(app, ws="none", **options))
    thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
    thread.start()
    try:
        eventually(lambda: server.started)
        yield agent
    finally:
        agent.release.set()
        server.should_exit = True
        thread.join()
        listener.close()
