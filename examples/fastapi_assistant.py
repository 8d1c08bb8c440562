"""A household's assistant: several users, an MCP server, approval buttons that survive a restart, and
the settings page. The model is scripted, and knows "weather CITY", "light ROOM" and "unlock DOOR".

It needs `pip install ".[web,pydantic-ai]" "pydantic-ai-slim[mcp]" fastapi python-multipart`. Run this file
for an offline tour. Or serve it, and open http://localhost:8000/sign-in/ada:

    HABITUS_TOKEN=a-long-secret ASSISTANT_DATA=. uvicorn --app-dir examples fastapi_assistant:create --factory
"""

import os
import re
import secrets
import sqlite3
import sys
from contextlib import asynccontextmanager, closing
from html import escape, unescape
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Literal

from fastapi import APIRouter, Depends, FastAPI, Form, HTTPException, Request
from fastapi.responses import HTMLResponse, RedirectResponse
from fastmcp.client.transports import StdioTransport
from pydantic import TypeAdapter
from pydantic_ai import Agent, DeferredToolRequests, DeferredToolResults, ToolDenied
from pydantic_ai.mcp import MCPToolset
from pydantic_ai.messages import ModelMessagesTypeAdapter, ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import FunctionModel

import habitus
from habitus.hosts.pydantic_ai import Learning
from habitus.web import settings_page

USERS = {"ada", "bob"}
REQUESTS = TypeAdapter(DeferredToolRequests)
SCHEMA = """
CREATE TABLE IF NOT EXISTS chats (user TEXT PRIMARY KEY, history BLOB, reply TEXT);
CREATE TABLE IF NOT EXISTS asks (user TEXT PRIMARY KEY, id TEXT, history BLOB, requests BLOB);
"""


def scripted(messages, info):
    """Stand in for a model: call the tool that a message names, repeat a tool's result, or greet."""
    latest = messages[-1].parts[-1]
    if latest.part_kind == "tool-return":
        return ModelResponse([TextPart(str(latest.content))])
    tool, _, value = latest.content.partition(" ")
    if argument := {"weather": "city", "light": "room", "unlock": "door"}.get(tool):
        return ModelResponse([ToolCallPart(tool, {argument: value})])
    return ModelResponse(
        [TextPart("Hi." if "concise" in (info.instructions or "") else "Hello, and welcome!")]
    )


class Assistant:
    """Runs the agent for each user, and keeps their chats.

    A paused run is a row in `asks`, so a restarted process, or another worker, can resume it.
    """

    def __init__(self, agent, db):
        self.agent, self.db = agent, db

    async def hear(self, user, text):
        """Answer a typed message. Unless it is a command, it drops the calls that wait for a button."""
        is_command = text.lstrip().lower().startswith(("/learning", "/feedback"))
        ask = None if is_command else self.take_ask(user)  # A command leaves the buttons up.
        if ask:
            # The owner has moved on. That is not their no, so it must not reset what they taught.
            await self.run(user, text, ask["history"], unanswered(ask))
        else:
            chat = self.row("SELECT history FROM chats WHERE user = ?", user)
            await self.run(user, text, chat["history"] if chat else b"[]")

    async def press(self, user, ask_id, button):
        """Resume a paused run with the owner's "yes", "always" or "no" to the call that they were shown."""
        if ask := self.take_ask(user, ask_id):  # A second press finds nothing.
            call_id, answers = shown_call(ask)[0].tool_call_id, unanswered(ask)
            answers.approvals[call_id] = button != "no"
            answers.answered_by[call_id] = "human"
            answers.metadata[call_id] = {"always": button == "always"}
            await self.run(user, None, ask["history"], answers)

    def take_ask(self, user, ask_id=None):
        """Delete and return the user's paused run, if there is one and it has `ask_id`, where that is given.

        Only whoever deletes the row resumes the run, so no call can run twice.
        """
        return self.row("DELETE FROM asks WHERE user = ? AND id = coalesce(?, id) RETURNING *", user, ask_id)

    async def run(self, user, text, history, answers=None):
        """Run the agent, and store its reply, or store the run itself if it paused for an approval."""
        offers = []
        result = await self.agent.run(
            text,
            message_history=ModelMessagesTypeAdapter.validate_json(history),
            deferred_tool_results=answers,
            user_id=user,
            deps=offers,
        )
        if isinstance(result.output, DeferredToolRequests):
            paused = result.all_messages_json(), REQUESTS.dump_json(result.output)
            self.row("REPLACE INTO asks VALUES (?, ?, ?, ?)", user, secrets.token_hex(16), *paused)
            self.row("UPDATE chats SET reply = '' WHERE user = ?", user)
        else:
            reply = "\n".join([result.output, *(offer.text for offer in offers)])
            self.row("REPLACE INTO chats VALUES (?, ?, ?)", user, result.all_messages_json(), reply)

    def row(self, sql, *values):
        """Run one SQL statement in a transaction, and return its first row, or None."""
        with self.db:
            return next(iter(self.db.execute(sql, values).fetchall()), None)


def shown_call(ask):
    """Return the first call of a pause, which the buttons are for, and why Habitus asks about it."""
    requests = REQUESTS.validate_json(ask["requests"])
    call = requests.approvals[0]
    return call, requests.metadata[call.tool_call_id]["habitus_reason"]


def unanswered(ask):
    """Return answers that drop every paused call. They are labelled as policy, so they teach nothing."""
    ids = [call.tool_call_id for call in REQUESTS.validate_json(ask["requests"]).approvals]
    dropped = ToolDenied("The user has not answered this. Call it again if it is still wanted.")
    return DeferredToolResults(
        approvals=dict.fromkeys(ids, dropped), answered_by=dict.fromkeys(ids, "policy")
    )


@asynccontextmanager
async def lifespan(service):
    """Open Habitus, the MCP server and the chats' database. Each worker does so itself, after any fork."""
    data = Path(os.environ["ASSISTANT_DATA"])
    config = habitus.Config.everyday(approvals=habitus.ApprovalConfig(enabled=True, review="none"))
    server = StdioTransport(
        sys.executable, [str(Path(__file__).with_name("_house_server.py"))], keep_alive=False
    )
    async with habitus.open(data / "habitus.db", policy=habitus.Policy.personal(), config=config) as app:
        learning = Learning(
            lambda ctx: app.user(ctx.user_id),
            trusted=["house"],  # This server is our own, so its annotations are believed.
            on_offer=lambda ctx, offer: ctx.deps.append(offer),
        )
        agent = Agent(
            FunctionModel(scripted),
            toolsets=[MCPToolset(server, id="house", init_timeout=60).approval_required()],
            output_type=[str, DeferredToolRequests],
            capabilities=[learning],
        )
        service.mount("/settings", settings_page(app, user=signed_in))
        with closing(sqlite3.connect(data / "chats.db")) as db:
            db.row_factory = sqlite3.Row
            db.executescript(SCHEMA)
            async with agent:  # This starts the MCP server.
                yield {"assistant": Assistant(agent, db)}


async def signed_in(request: Request) -> str | None:
    """Return the user whom a cookie names. Use your own sign-in, with its guard against forged requests."""
    name = request.cookies.get("user")
    return name if name in USERS else None


async def current_user(request: Request) -> str:
    if (name := await signed_in(request)) is None:
        raise HTTPException(401, "sign in first")
    return name


User = Annotated[str, Depends(current_user)]
routes = APIRouter()


@routes.get("/sign-in/{name}")
async def sign_in(name: str):
    response = RedirectResponse("/", 303)
    response.set_cookie("user", name, httponly=True, samesite="strict")
    return response


@routes.post("/say")
async def say(request: Request, user: User, text: Annotated[str, Form()]):
    await request.state.assistant.hear(user, text)
    return RedirectResponse("/", 303)


@routes.post("/press/{ask_id}")
async def press(
    request: Request, user: User, ask_id: str, button: Annotated[Literal["yes", "always", "no"], Form()]
):
    await request.state.assistant.press(user, ask_id, button)
    return RedirectResponse("/", 303)


@routes.get("/", response_class=HTMLResponse)
async def page(request: Request, user: User):
    """Show the user's latest reply, the buttons of any paused call, and a box for the next message."""
    assistant = request.state.assistant
    chat = assistant.row("SELECT reply FROM chats WHERE user = ?", user)
    ask = assistant.row("SELECT * FROM asks WHERE user = ?", user)
    return f"""<!doctype html><title>Assistant</title>
<pre>{escape(chat["reply"] if chat else "")}</pre>
{buttons(ask) if ask else ""}
<form method="post" action="/say"><label>Message <input name="text" required autofocus></label></form>
<a href="/settings/#token={escape(os.environ["HABITUS_TOKEN"])}">What I have learned</a>"""


def buttons(ask):
    """Return the HTML form that asks about a paused call."""
    call, reason = shown_call(ask)
    question = f"Run {call.tool_name} {call.args_as_json_str()}? ({reason})"
    choices = " ".join(
        f'<button name="button" value="{word}">{word}</button>' for word in ("yes", "always", "no")
    )
    return f'<form method="post" action="/press/{ask["id"]}"><pre>{escape(question)}</pre>{choices}</form>'


def create():
    service = FastAPI(lifespan=lifespan)
    service.include_router(routes)
    return service


def tour(*steps):
    """Start the service, play the steps, and stop it. A step is a user, and their text or [button]."""
    from fastapi.testclient import TestClient

    with TestClient(create(), base_url="http://localhost") as browser:
        for user, action in steps:
            html = browser.get(f"/sign-in/{user}").text
            if action.startswith("["):
                html = browser.post(
                    re.search(r"/press/\w+", html)[0], data={"button": action.strip("[]")}
                ).text
            else:
                html = browser.post("/say", data={"text": action}).text
            print(f"{user}> {action}", *map(unescape, re.findall(r"(?s)<pre>([^<]+)</pre>", html)), sep="\n")


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        os.environ.update(ASSISTANT_DATA=folder, HABITUS_TOKEN=secrets.token_urlsafe())
        tour(("ada", "weather Oslo"))
        print("(the service restarts)")
        tour(("ada", "[always]"), ("ada", "weather Lima"), ("bob", "weather Lima"), ("bob", "[no]"))
