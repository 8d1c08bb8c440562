"""Every verb of git, gh, docker, podman and the Node package managers, under each of its spellings.

The lists follow the programs' own, and a test compares them. A verb that is not here is never learned,
except that pnpm, yarn and bun take any other word for the name of a script. What a flag adds is in `hazards`.
"""

import re
from collections.abc import Iterator, Sequence

from msgspec import Struct

from ...config import Category
from .matching import spellings

Path = tuple[str, ...]

MAX_READINGS = 16

# A verb's subverbs are all listed, unless it has a line of its own. "unknown" is judged by its words.
_GIT: dict[Category, str] = {
    "read-only": """annotate|blame|cat-file|check-attr|check-ignore|check-mailmap|check-ref-format|cherry
        column|count-objects|describe|diff|diff-files|diff-index|diff-pairs|diff-tree|fmt-merge-msg
        for-each-ref|format-rev|fsck|get-tar-commit-id|grep|help|last-modified|log|ls-files|ls-remote|ls-tree
        merge-base|name-rev|pack-redundant|patch-id|range-diff|repo|request-pull|rev-list|rev-parse|shortlog
        show|show-branch|show-index|show-ref|status|stripspace|url-parse|var|version|whatchanged|reflog|config
        verify-commit|verify-pack|verify-tag|sh-i18n--envsubst
        stash list|show
        refs list|exists|verify
        hook list
        lfs ls-files|status|env|version|locks|logs""",
    "git-local": """add|am|apply|backfill|bisect|branch|bundle|checkout|cherry-pick|commit|commit-graph
        commit-tree|fetch|gc|hash-object|history|index-pack|init|merge|merge-tree|mktag|mktree|mv|notes
        multi-pack-index|pack-objects|pack-refs|pull|quiltimport|read-tree|rebase|repack|replace|replay|rerere
        restore|revert|sparse-checkout|stash|switch|symbolic-ref|tag|unpack-objects|update-index|write-tree
        update-server-info|merge-octopus|merge-ours|merge-recursive|merge-resolve|merge-subtree
        merge-recursive-ours|merge-recursive-theirs
        remote add|rename|set-head|set-branches|get-url|set-url|show|update
        worktree add|list|lock|unlock|move|repair
        submodule add|status|init|update|set-branch|set-url|summary|sync|absorbgitdirs
        subtree add|merge|split|pull
        maintenance run|is-needed
        refs optimize
        lfs fetch|pull|checkout|track|untrack|install|lock|unlock|fsck
        svn fetch|rebase|info|log
        p4 sync|rebase""",
    "file-edit": """archive|bugreport|diagnose|fast-export|format-patch|interpret-trailers|mailinfo|mailsplit
        merge-file|unpack-file""",
    "network-exec": """clone|fetch-pack|http-fetch|archimport|cvsimport
        svn|p4 clone""",
    "git-push": """push|http-push|cvsexportcommit
        subtree|lfs push
        svn dcommit|set-tree|branch|tag
        p4 submit""",
    "publish": "send-email|imap-send",
    "delete": """reset|clean|rm|prune|prune-packed|checkout-index|update-ref|fast-import|merge-one-file
        filter-repo
        stash drop|clear
        reflog expire|delete|drop
        remote|worktree|notes remove|prune
        rerere clear|forget|gc
        submodule deinit
        sparse-checkout clean|set|init|reapply
        refs migrate|delete|update|rename
        lfs prune|migrate""",
    # These run a program of the caller's choice, serve the repository, or hand out a login.
    "privilege": """filter-branch|for-each-repo|merge-index|difftool|mergetool|citool|gui|instaweb|daemon
        shell|cvsserver|http-backend|receive-pack|upload-pack|upload-archive|credential|credential-cache
        credential-store|remote-ext|remote-fd|remote-ftp|remote-ftps|remote-http|remote-https|web--browse
        checkout--worker|credential-cache--daemon|difftool--helper|fsmonitor--daemon|gui--askpass
        gui--askyesno|submodule--helper|upload-archive--writer
        bisect|hook run
        submodule foreach
        maintenance start|stop|register|unregister""",
}
_GIT_ALIASES = """stage=add init-db=init pickaxe=blame fsck-objects=fsck send-pack=push
    remote.rm=remote.remove"""

_GH: dict[Category, str] = {
    "read-only": """browse|completion|help|licenses|reference|status|version|preview|search
        agent-task|codespace|discussion|gist|issue|pr|project|release|repo|ruleset|run|workflow list|view
        alias|cache|config|extension|gpg-key|label|org|secret|skill|ssh-key|variable list
        auth|issue|pr status
        config|variable get
        attestation trusted-root|verify
        codespace logs|ports
        extension browse|search
        pr checks|diff
        project field-list|item-list
        release verify|verify-asset
        repo read-dir|read-file
        repo autolink|deploy-key|gitignore|license list|view
        ruleset check
        run watch
        skill preview|search""",
    "network-exec": """api
        agent-task|codespace|discussion|issue|label|pr|project create
        codespace|discussion|issue|label|pr|project|repo edit
        discussion|issue|pr comment
        issue|pr close|lock|reopen|unlock
        attestation|release|run download
        gist|label|repo clone
        codespace code|cp|jupyter|ssh|stop
        issue develop|pin|transfer|unpin
        pr checkout|merge|ready|revert|review|update-branch
        project close|copy|field-create|item-add|item-archive|item-create|item-edit|link|mark-template|unlink
        repo create|fork|set-default|sync|unarchive
        repo autolink create
        run cancel|rerun
        variable set
        workflow disable|enable|run""",
    "file-edit": """extension create
        config clear-cache""",
    "publish": """release create|edit|upload
        gist create|edit|rename
        skill publish""",
    "delete": """alias|cache|codespace|gist|gpg-key|issue|label|project|release|repo|run delete
        secret|ssh-key|variable delete
        extension remove
        codespace rebuild
        project field-delete|item-delete
        release delete-asset
        repo archive
        repo autolink|deploy-key delete""",
    "dynamic-plugin": "extension|skill install|upgrade|update",
    "privilege": """copilot
        alias import|set
        auth login|logout|refresh|setup-git|switch|token
        config|secret set
        gpg-key|ssh-key add
        extension exec
        codespace ports forward|visibility
        repo rename
        repo deploy-key add""",
}
_GH_ALIASES = """agent|agents|agent-tasks=agent-task at=attestation co=pr.checkout pr.co=pr.checkout
    cs=codespace ext|extensions=extension rs=ruleset skills=skill extension.uninstall=extension.remove
    secret.remove=secret.delete variable.remove=variable.delete skill.add=skill.install
    skill.show=skill.preview *.ls=list *.new=create"""

_CONTAINERS: dict[Category, str] = {
    "read-only": """ps|images|search|version|info|diff|events|history|inspect|logs|port|stats|top|wait|help
        artifact|buildx|checkpoint|config|context|farm|machine|network|node|plugin|pod|quadlet list|inspect
        secret|service|stack|volume list|inspect
        container|image|manifest|network|pod|secret|volume exists
        manifest|trust inspect
        node|pod|service|stack ps
        pod|service logs
        pod stats|top
        image tree
        context show
        machine info
        quadlet print|cat
        stack config|services
        system df|check
        system connection list
        buildx du|version
        buildx imagetools inspect
        buildx history list|inspect|logs
        compose config|events|images|logs|list|port|ps|stats|top|version|volumes|wait""",
    "unknown": """run|exec|attach|build|commit|create|import|init|kill|load|pause|rename|restart|start|stop
        tag|unpause|update|healthcheck|generate
        container checkpoint|cleanup|clone|restore
        artifact|manifest add
        buildx|checkpoint|config|context|farm|manifest|network|pod|volume create
        buildx bake|stop|use
        context import|update|use
        farm|network|volume update
        manifest annotate
        network connect|disconnect|reload
        machine init|set|start|stop
        pod clone|kill|pause|restart|start|stop|unpause
        kube generate|play
        volume reload
        compose attach|bridge|build|commit|create|down|exec|kill|pause|restart|run|scale|start|stop|unpause|up
        compose watch""",
    "file-edit": """cp|export|save
        compose|machine cp
        compose|context|volume export
        artifact extract""",
    "network-exec": """pull
        artifact|compose pull
        machine ssh""",
    "publish": """push
        artifact|compose|manifest|plugin push
        compose publish
        image scp
        farm build
        trust sign
        buildx imagetools create""",
    "delete": """rm|rmi|untag
        artifact|buildx|checkpoint|compose|config|context|farm|machine|manifest|network|node|plugin|pod rm
        quadlet|secret|service|stack|volume rm
        buildx|container|image|network|pod|system|volume prune
        machine|system reset
        kube|stack down
        volume import
        trust revoke
        system connection rm
        buildx history rm""",
    "dynamic-plugin": "plugin create|disable|enable|install|set|upgrade",
    # These change a login, the machine, or a cluster as kubectl does.
    "privilege": """login|logout|swarm|mount|unmount|unshare|auto-update
        container|image|volume mount|unmount
        container runlabel
        image sign|trust
        kube apply
        machine os
        node demote|promote|update
        quadlet install
        secret create
        service create|rollback|scale|update
        stack deploy|up
        system migrate|renumber|service
        system connection add|default|rename|mv
        trust key|signer""",
}
_CONTAINER_ALIASES = " ".join(
    (
        "builder=buildx bake=buildx.bake buildx.b|buildx.build=build play=kube.play *.ls=list *.remove=rm",
        "container.list=ps image.list=images image.rm=rmi system.info=info system.events=events",
        *(
            f"{group}.{verb}={verb}"
            for group, verb in spellings(
                "container attach|commit|cp|create|diff|exec|export|init|inspect|kill|logs|pause|port|ps"
                "|rename|restart|rm|run|start|stats|stop|top|unpause|update|wait"
            )
            + spellings("image build|diff|history|import|inspect|load|pull|push|save|search|tag|untag")
        ),
    )
)

# What npm, pnpm, yarn and bun share.
_PACKAGES: dict[Category, str] = {
    "read-only": """audit|bin|bugs|completion|diff|docs|doctor|explain|find-dupes|fund|get|help|help-search
        licenses|ll|ls|outdated|ping|prefix|query|repo|root|sbom|search|stars|view|whoami|cache|config|pkg
        dist-tag|owner|team|org|access|stage|token|profile ls|list|get|view|ls-packages|ls-collaborators""",
    "build": "run|test|start|stop|restart|rebuild|pack",
    "file-edit": "dedupe|shrinkwrap|uninstall",
    "git-local": "version",
    "network-exec": "install|install-test|install-ci-test|ci|update|init|exec|star|unstar",
    "publish": """publish|deprecate|undeprecate
        dist-tag add|set
        stage publish|approve""",
    "delete": """unpublish|prune
        cache clean|clear|rm|delete|prune
        cache npx rm
        dist-tag rm|remove|del|r|d
        pkg delete
        stage reject""",
    "privilege": """access|adduser|login|logout|org|owner|profile|team|token|trust|set|edit|explore|link
        approve-scripts|deny-scripts|install-scripts
        config set|delete|del|rm|edit|fix""",
}
_PACKAGE_ALIASES = """author|owners=owner home=docs issues=bugs info|show|v=view find|s|se=search why=explain
    add|i|in|ins|inst|insta|instal|isnt|isnta|isntal|isntall=install unlink|remove|rm|r|un=uninstall
    rb=rebuild list=ls la=ll ln=link create|innit=init it=install-test u|up|upgrade|udpate=update c=config
    cit|sit|clean-install-test=install-ci-test t|tst=test ddp=dedupe run-script|rum|urn=run x=exec
    clean-install|ic|install-clean|isntall-clean=ci verison=version hlep=help dist-tags=dist-tag ogr=org
    add-user=adduser"""
_PNPM: dict[Category, str] = {
    "read-only": "cat-file|cat-index|find-hash|ignored-builds|peers|store|tasks",
    "build": "pack-app|pipeline",
    "file-edit": "catalog|change|deploy|import|lane|patch|patch-commit|set-script",
    "network-exec": "dlx|fetch",
    "delete": """clean|purge|patch-remove
        store prune""",
    "privilege": "approve|approve-builds|permissions|env|runtime|self-update|setup|shim",
}
_YARN: dict[Category, str] = {
    "read-only": "check|generate-lock-entry|versions|constraints",
    "file-edit": "import|unplug|patch|patch-commit",
    "network-exec": "dlx|upgrade-interactive",
    "unknown": "node",
    "delete": "autoclean",
    "dynamic-plugin": "plugin",
    "privilege": "global|policies",
}
_BUN: dict[Category, str] = {
    "read-only": "scan|hash|hash-string|hash-print|untrusted|default-trusted",
    "build": "build|check|compile|lint",
    "file-edit": "fmt|patch|migrate",
    "network-exec": "fetch",
    "privilege": "repl|upgrade",
}
_PACKAGE_VALUES = """-C --dir --cwd --prefix -F --filter --filter-prod --workspace --registry --loglevel
    --reporter --cache --userconfig --tag --otp --access --scope --include --exclude --omit --env-file
    --workspace-concurrency --from -j --jobs"""


class Grammar(Struct, frozen=True):
    verbs: dict[Path, Category]
    groups: frozenset[Path]  # the verbs that have subverbs
    aliases: dict[Path, Path]  # a first word of "*" stands for any group
    values: frozenset[str]  # the flags before a verb that take the next word
    passes: dict[str, int]  # words that hand on to another verb, and how many operands come between
    exact: bool  # whether no other flag takes a value there, and none there bears on the verb
    abbreviates: bool
    scripts: bool  # whether any other word names a script


class Verb(Struct, frozen=True):
    """One way to read a command."""

    path: Path  # in its usual spelling
    category: Category | None  # None if it is not known
    flags: Path  # the words that came before or between
    rest: Path

    @property
    def words(self) -> Path:
        return (*self.path, *self.rest, *self.flags)


def _grammar(
    *tables: dict[Category, str],
    aliases: str,
    values: str,
    passes: dict[str, int] | None = None,
    exact: bool = False,
    abbreviates: bool = False,
    scripts: bool = False,
) -> Grammar:
    verbs = {
        path: category
        for table in tables
        for category, lines in table.items()
        for line in lines.splitlines()
        for path in spellings(line)
    }
    groups = frozenset(path[:length] for path in verbs for length in range(len(path)))
    others = {
        tuple(name.split(".")): tuple(usual.split("."))
        for names, usual in (alias.split("=") for alias in aliases.split())
        for name in names.split("|")
    }
    return Grammar(
        verbs, groups, others, frozenset(values.split()), passes or {}, exact, abbreviates, scripts
    )


GRAMMARS = {
    "git": _grammar(
        _GIT,
        aliases=_GIT_ALIASES,
        values="-C -c --git-dir --work-tree --namespace --config-env --attr-source --super-prefix",
        exact=True,
    ),
    "gh": _grammar(_GH, aliases=_GH_ALIASES, values="-R --repo"),
    **dict.fromkeys(
        ("docker", "podman"),
        _grammar(
            _CONTAINERS,
            aliases=_CONTAINER_ALIASES,
            values="""-H --host -c --context --connection --url --config -l --log-level --builder -f --file -p
            --project-name --project-directory --profile --env-file --progress --ansi --parallel""",
        ),
    ),
    "npm": _grammar(_PACKAGES, aliases=_PACKAGE_ALIASES, values=f"{_PACKAGE_VALUES} -w", abbreviates=True),
    "pnpm": _grammar(
        _PACKAGES,
        _PNPM,
        aliases=f"{_PACKAGE_ALIASES} licences=licenses uni|dislink=uninstall ss=set-script rt=runtime",
        values=_PACKAGE_VALUES,
        passes={"recursive": 0, "multi": 0, "m": 0, "pm": 0, "with": 1},
        scripts=True,
    ),
    "yarn": _grammar(
        _PACKAGES,
        _YARN,
        aliases=f"{_PACKAGE_ALIASES} tag=dist-tag",
        values=_PACKAGE_VALUES,
        passes={"npm": 0, "workspaces": 0, "foreach": 0, "workspace": 1},
        scripts=True,
    ),
    "bun": _grammar(
        _PACKAGES,
        _BUN,
        aliases=_PACKAGE_ALIASES.replace("|upgrade", "") + " a=install c=init",
        values=_PACKAGE_VALUES,
        passes={"pm": 0},
        scripts=True,
    ),
}
# Programs that are another under a second name.
SYNONYMS: dict[str, Path] = {
    "docker-compose": ("docker", "compose"),
    "podman-compose": ("podman", "compose"),
    "docker-buildx": ("docker", "buildx"),
    "nerdctl": ("docker",),
    "yarnpkg": ("yarn",),
    "pn": ("pnpm",),
    **dict.fromkeys(("pnpx", "pnx"), ("pnpm", "dlx")),
}
_CAPITAL = re.compile(r"(?<=[a-z])(?=[A-Z])")


def read_verbs(name: str, words: Sequence[str]) -> list[Verb]:
    """The likeliest reading comes first. In the others a flag that we do not know takes a value."""
    if name not in GRAMMARS:
        return []
    readings = _read(GRAMMARS[name], tuple(words), (), ())
    return [verb for verb, _ in zip(readings, range(MAX_READINGS), strict=False)]


def _read(grammar: Grammar, words: Path, path: Path, flags: Path) -> Iterator[Verb]:
    at = 0
    forks: list[tuple[int, Path, Path]] = []
    while at < len(words) and path in grammar.groups:
        word = words[at]
        if word.startswith("-"):
            width = 2 if word in grammar.values and not (grammar.exact and path) else 1
            if width == 1 and "=" not in word and not grammar.exact and len(forks) < MAX_READINGS:
                forks.append((at + 2, path, flags))
            flags += words[at : at + width] if path or not grammar.exact else ()
            at += width
        elif not path and word in grammar.passes:
            at += 1 + grammar.passes[word]
        elif found := _step(grammar, path, word):
            path, at = found, at + 1
        else:
            break
    if not path and at < len(words) and grammar.scripts:
        path = ("run",)
    # A group with no subverb prints its help, or a list.
    category = grammar.verbs.get(path, None if at < len(words) else "read-only")
    yield Verb(path, category, flags, words[at:])
    for start, group, before in forks:
        if start < len(words) and not words[start - 1].startswith("-"):
            yield from _read(grammar, words[start:], group, before)


def _step(grammar: Grammar, path: Path, word: str) -> Path | None:
    word = _CAPITAL.sub("-", word[:64]).lower()
    if path:
        word = grammar.aliases.get(("*", word), (word,))[0]
    found = grammar.aliases.get((*path, word), (*path, word))
    if found in grammar.verbs or found in grammar.groups:
        return found
    if path or not word or not grammar.abbreviates:
        return None
    names = {known[0] for known in (*grammar.verbs, *grammar.aliases) if known[0].startswith(word)}
    meant = {grammar.aliases.get((name,), (name,)) for name in names}
    return meant.pop() if len(meant) == 1 else None
