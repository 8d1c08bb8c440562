"""docker and podman."""

from ..records.program import Catalogue, Globals, Hazard, Listed, Program, Verb, flags, phrases

# Each of these verbs may also be written under its group, as in `docker container logs`.
_OF_CONTAINERS = """attach, commit, cp, create, diff, exec, export, init, inspect, kill, logs, pause,
    port, rename, restart, rm, run, start, stats, stop, top, unpause, update, wait"""
_OF_IMAGES = "history, import, load, pull, push, save, search, tag, untag"

# A verb listed as "unknown" is judged by its words. Those listed as "privilege" change a login, the machine,
# or a cluster as kubectl does.
_CATALOGUE = Catalogue(
    verbs=(
        Listed(
            "read-only",
            """ps, images, search, version, info, diff, events, history, inspect, logs, port, stats, top,
            wait, help""",
        ),
        Listed(
            "read-only",
            "list, inspect",
            under="""artifact, buildx, checkpoint, config, context, farm, machine, network, node, plugin, pod,
            quadlet""",
        ),
        Listed("read-only", "list, inspect", under="secret, service, stack, volume"),
        Listed("read-only", "exists", under="container, image, manifest, network, pod, secret, volume"),
        Listed("read-only", "inspect", under="manifest, trust"),
        Listed("read-only", "ps", under="node, pod, service, stack"),
        Listed("read-only", "logs", under="pod, service"),
        Listed("read-only", "stats, top", under="pod"),
        Listed("read-only", "tree", under="image"),
        Listed("read-only", "show", under="context"),
        Listed("read-only", "info", under="machine"),
        Listed("read-only", "print, cat", under="quadlet"),
        Listed("read-only", "config, services", under="stack"),
        Listed("read-only", "df, check", under="system"),
        Listed("read-only", "list", under="system connection"),
        Listed("read-only", "du, version", under="buildx"),
        Listed("read-only", "inspect", under="buildx imagetools"),
        Listed("read-only", "list, inspect, logs", under="buildx history"),
        Listed(
            "read-only",
            "config, events, images, logs, list, port, ps, stats, top, version, volumes, wait",
            under="compose",
        ),
        Listed(
            "unknown",
            """run, exec, attach, build, commit, create, import, init, kill, load, pause, rename, restart,
            start, stop, tag, unpause, update, healthcheck, generate""",
        ),
        Listed("unknown", "checkpoint, cleanup, clone, restore", under="container"),
        Listed("unknown", "add", under="artifact, manifest"),
        Listed(
            "unknown",
            "create",
            under="buildx, checkpoint, config, context, farm, manifest, network, pod, volume",
        ),
        Listed("unknown", "bake, stop, use", under="buildx"),
        Listed("unknown", "import, update, use", under="context"),
        Listed("unknown", "update", under="farm, network, volume"),
        Listed("unknown", "annotate", under="manifest"),
        Listed("unknown", "connect, disconnect, reload", under="network"),
        Listed("unknown", "init, set, start, stop", under="machine"),
        Listed("unknown", "clone, kill, pause, restart, start, stop, unpause", under="pod"),
        Listed("unknown", "generate, play", under="kube"),
        Listed("unknown", "reload", under="volume"),
        Listed(
            "unknown",
            """attach, bridge, build, commit, create, down, exec, kill, pause, restart, run, scale, start,
            stop, unpause, up, watch""",
            under="compose",
        ),
        Listed("file-edit", "cp, export, save"),
        Listed("file-edit", "cp", under="compose, machine"),
        Listed("file-edit", "export", under="compose, context, volume"),
        Listed("file-edit", "extract", under="artifact"),
        Listed("network-exec", "pull"),
        Listed("network-exec", "pull", under="artifact, compose"),
        Listed("network-exec", "ssh", under="machine"),
        Listed("publish", "push"),
        Listed("publish", "push", under="artifact, compose, manifest, plugin"),
        Listed("publish", "publish", under="compose"),
        Listed("publish", "scp", under="image"),
        Listed("publish", "build", under="farm"),
        Listed("publish", "sign", under="trust"),
        Listed("publish", "create", under="buildx imagetools"),
        Listed("delete", "rm, rmi, untag"),
        Listed(
            "delete",
            "rm",
            under="""artifact, buildx, checkpoint, compose, config, context, farm, machine, manifest, network,
            node, plugin, pod""",
        ),
        Listed("delete", "rm", under="quadlet, secret, service, stack, volume"),
        Listed("delete", "prune", under="buildx, container, image, network, pod, system, volume"),
        Listed("delete", "reset", under="machine, system"),
        Listed("delete", "down", under="kube, stack"),
        Listed("delete", "import", under="volume"),
        Listed("delete", "revoke", under="trust"),
        Listed("delete", "rm", under="system connection"),
        Listed("delete", "rm", under="buildx history"),
        Listed("dynamic-plugin", "create, disable, enable, install, set, upgrade", under="plugin"),
        Listed("privilege", "login, logout, swarm, mount, unmount, unshare, auto-update"),
        Listed("privilege", "mount, unmount", under="container, image, volume"),
        Listed("privilege", "runlabel", under="container"),
        Listed("privilege", "sign, trust", under="image"),
        Listed("privilege", "apply", under="kube"),
        Listed("privilege", "os", under="machine"),
        Listed("privilege", "demote, promote, update", under="node"),
        Listed("privilege", "install", under="quadlet"),
        Listed("privilege", "create", under="secret"),
        Listed("privilege", "create, rollback, scale, update", under="service"),
        Listed("privilege", "deploy, up", under="stack"),
        Listed("privilege", "migrate, renumber, service", under="system"),
        Listed("privilege", "add, default, rename, mv", under="system connection"),
        Listed("privilege", "key, signer", under="trust"),
    ),
    aliases={verb: f"container {verb}" for (verb,) in phrases(_OF_CONTAINERS)}
    | {verb: f"image {verb}" for (verb,) in phrases(_OF_IMAGES)}
    | {
        "diff": "container diff, image diff",
        "inspect": "container inspect, image inspect",
        "build": "buildx b, buildx build, image build",
        "ps": "container list, container ps",
        "buildx": "builder",
        "buildx bake": "bake",
        "kube play": "play",
        "images": "image list",
        "rmi": "image rm",
        "info": "system info",
        "events": "system events",
    },
    subverb_aliases={"list": "ls", "rm": "remove"},
    valued_flags="""-H --host -c --context --connection --url --config -l --log-level --builder -f --file -p
    --project-name --project-directory --profile --env-file --progress --ansi --parallel""",
)
_HAZARDS = (
    Hazard("privilege", flags="--privileged --cap-add --pid=host"),
    Hazard("delete", "compose down", "-v --volumes --rmi"),
    Hazard("delete", "compose up", "-V --renew-anon-volumes"),
    Hazard("publish", "build, buildx, compose", "--push"),
)
_LISTING = flags("-a/--all -q/--quiet") | flags("--format", takes="word")
_LOGS = flags("-f") | flags("-n/--tail", takes="count") | flags("--since", takes="text")

PROGRAMS = (
    Program(
        names="docker",
        category="unknown",
        operands=("target", "word"),
        verbs=(
            Verb(
                names="ps, images",
                category="read-only",
                sort="call",
                flags=_LISTING | flags("--filter", takes="word"),
            ),
            Verb(names="logs", category="read-only", sort="call", flags=_LOGS | flags("-t/--timestamps")),
            Verb(names="compose ps", category="read-only", sort="call", flags=_LISTING),
            Verb(
                names="compose logs", category="read-only", sort="call", flags=_LOGS | flags("-t --no-color")
            ),
            Verb(
                names="compose, image, container, volume, network",
                category="unknown",
                operands=("target", "word"),
            ),
        ),
        catalogue=_CATALOGUE,
        hazards=_HAZARDS,
        globals=Globals(valued="-H --host -c --context --config"),
    ),
    Program(
        names="podman",
        catalogue=_CATALOGUE,
        hazards=(*_HAZARDS, Hazard("delete", flags="--replace"), Hazard("delete", "kube play", "--down")),
    ),
    Program(names="docker-compose", same_as="docker compose"),
    Program(names="docker-buildx", same_as="docker buildx"),
    Program(names="podman-compose", same_as="podman compose"),
    Program(names="nerdctl", same_as="docker"),
)
