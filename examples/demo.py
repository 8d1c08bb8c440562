"""Watch Habitus learn: a short conversation and some tool calls, on a temporary database."""

import itertools
import textwrap
from tempfile import TemporaryDirectory

import trio

import habitus
import habitus.testing

ids = map(str, itertools.count())

CORRECTIONS = ("too long", "shorter pls", "way too wordy")
SPANISH = (
    "¿Puedes revisar por qué falla la compilación del proyecto?",
    "Gracias, ahora necesito actualizar las dependencias del servidor.",
    "¿Qué diferencia hay entre estas funciones del módulo?",
    "Quiero añadir una prueba para el formulario de pago.",
    "El panel de los pedidos tarda mucho en cargar hoy.",
    "¿Dónde se guarda la configuración de la base de datos?",
)


def show(text: str) -> None:
    """Print text indented, as Habitus's side of the conversation."""
    print(textwrap.indent(text, "    "))


async def say(owner: habitus.Owner, text: str) -> None:
    """Run one turn for a message of the owner's, and print what Habitus learned or replied."""
    print(f"> {text}")
    turn = await owner.begin_turn(text, id=next(ids))
    if turn.reply is not None:
        show(turn.reply)
        return
    before = await turn.overlay()  # A host adds this to the system prompt, and calls its model.
    await turn.complete(reply_id=next(ids))
    learned = turn.active.items() - before.active.items()
    for preference in await owner.explain():
        if (preference.key, preference.value) in learned:
            show(f"learned {preference.key} = {preference.value}, because {preference.why()}")
    if turn.offer:
        show(turn.offer.text)
    elif not learned:
        show(f"noted the language, {turn.language}" if turn.language else "nothing learned")


async def run(owner: habitus.Owner, command: str, *, approve: bool = True) -> None:
    """Check a shell command, answer as the owner if Habitus asks, and print the outcome. Nothing is run."""
    id = next(ids)
    check = await owner.approvals.check("bash", {"command": command}, id=id, session="demo")
    answer = ""
    if check.verdict == "ask":
        await owner.approvals.resolve(id, session="demo", allowed=approve, by="human")
        answer = "; the owner approves" if approve else "; the owner declines"
    print(f"$ {command:<18}{check.verdict}: {check.reason}{answer}")


async def main() -> None:
    config = habitus.Config.everyday(approvals=habitus.ApprovalConfig(enabled=True, review="none"))
    with TemporaryDirectory() as project:
        async with habitus.testing.temporary(config=config) as app:
            owner = app.user("demo", workspace=project)

            print("1. How the owner likes to be answered\n")
            for text in ("From now on, use bullet points.", *CORRECTIONS, "/learning yes", *SPANISH):
                await say(owner, text)
            print("\nThe overlay for the next model request:")
            show((await owner.overlay()).text)

            print("\n2. Which tool calls they keep approving\n")
            for _ in range(4):
                await run(owner, "npm run dev")
            await run(owner, "npm run deploy", approve=False)
            await run(owner, "rm -r build")

            print("\n3. All of it can be undone\n")
            await say(owner, "/learning rollback response.language confirm")
            await say(owner, "/learning forget confirm")
            for entry in await owner.approvals.entries():
                await owner.approvals.revoke(entry.key)
                print(f"Revoked {entry.skeleton}")
            await run(owner, "npm run dev", approve=False)


if __name__ == "__main__":
    trio.run(main)
