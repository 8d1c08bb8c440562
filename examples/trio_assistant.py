"""An assistant with no framework: a trio task between two memory channels. It runs offline."""

import uuid

import trio

import habitus
from habitus.testing import temporary

WISH = "What is new? And from now on keep it short"  # Free wording leads to an offer.
OVER = None  # The assistant sends this when it has no more to say about a message.


def model(instructions, text):
    """Stand in for a model. Return a reply, and the command that it wants to run first, if any."""
    reply = "Done." if "concise" in instructions else "Certainly, gladly!"
    return reply, "make docs" if text == "build the docs" else None


async def assistant(owner, inbox, outbox):
    """Answer each message from `inbox` in `outbox`, and ask there before a command that is not learned."""

    async def human(prompt):
        await outbox.send(f"Allow it ({prompt.check.reason})?")
        return await inbox.receive() == "yes"

    async with outbox:
        async for text in inbox:
            turn = await owner.begin_turn(text, id=uuid.uuid4().hex)
            if turn.reply is not None:
                await outbox.send(turn.reply)
                await outbox.send(OVER)
                continue
            reply, command = model((await turn.overlay()).text, text)
            if command:
                decision = await owner.approvals.decide(
                    "bash", {"command": command}, id=uuid.uuid4().hex, session="chat-1", human=human
                )
                reply = reply if decision.allowed else "I did not run it."
            await outbox.send(reply)
            if offer := (await turn.complete()).offer:  # Complete a turn only once its reply is out.
                await outbox.send(offer.text)
            await outbox.send(OVER)


async def main():
    say, inbox = trio.open_memory_channel(0)
    outbox, hear = trio.open_memory_channel(0)
    config = habitus.Config.everyday(approvals=habitus.ApprovalConfig(enabled=True, review="none"))
    # In your program: habitus.open(path, policy=...)
    async with temporary(config=config) as app, trio.open_nursery() as nursery, say:
        nursery.start_soon(assistant, app.user("ada", workspace="/srv/shop"), inbox, outbox)
        for text in [WISH, "/learning yes", *["build the docs"] * 4]:
            print(">", text)
            await say.send(text)
            while (reply := await hear.receive()) is not OVER:
                if reply.startswith("Allow it"):
                    print(reply, "yes")
                    await say.send("yes")
                else:
                    print(reply)


trio.run(main)
