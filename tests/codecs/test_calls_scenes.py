"""Model-labelled scenes through the public API: some calls are allowed three times, then one is checked."""

import json
import os
from pathlib import Path

import pytest

import habitus

SCENES = [
    json.loads(line) for line in Path(__file__).with_name("calls_scenes.jsonl").read_text().splitlines()
]


def apply(change, project):
    project.write(change.get("files", {}))
    for words in change.get("git", ()):
        project.git(*words)


@pytest.mark.anyio
@pytest.mark.parametrize("anyio_backend", ["trio"])
@pytest.mark.parametrize("scene", SCENES, ids=lambda scene: f"{scene['kind']}: {scene['then']}"[:70])
async def test_scene(scene, project, path):
    async def check(call, workspace, id):
        call = json.loads(json.dumps(call).replace("{ws}", str(project.root)))
        tool, args = ("bash", {"command": call}) if isinstance(call, str) else call
        approvals = app.user("ada", workspace=os.path.normpath(project.root / workspace)).approvals
        return approvals, await approvals.check(tool, args, id=id, session="s")

    settings = habitus.ApprovalConfig(
        enabled=True,
        review="none",
        shell="extended",
        editing=scene.get("editing", False),
        categories={"publish": "deny"},
        rules=(habitus.Rule(verdict="deny", command="git push origin frozen"),),
    )
    config = habitus.Config(approvals=settings, profile=scene.get("profile"))
    workspace = scene.get("workspace", ".")
    apply(scene.get("before", {}), project)
    async with habitus.open(path, policy=habitus.Policy.personal(), config=config) as app:
        for id, call in enumerate(scene["confirmed"] * 3):
            approvals, _ = await check(call, workspace, str(id))
            await approvals.resolve(str(id), session="s", allowed=True, by="human")
        apply(scene.get("between", {}), project)
        _, then = await check(scene["then"], scene.get("then_workspace", workspace), "then")
    assert then.verdict == scene["expect"], then.reason
