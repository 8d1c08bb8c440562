"""gh, the command line of GitHub."""

import re

from ...config import Category
from ..records.program import Catalogue, Hazard, Listed, Program, Role, Sort, Verb, flags
from .files import SELF_CONTAINED

_REPOSITORY = r"[\w-]+/[\w.-]+"
# These parts of the API hand out tokens, secrets, variables, keys, or addresses that hold one.
_GUARDED = r"secret|variable|token|credential|keys\b|hooks\b|jitconfig|gists\b|graphql"

# A value in another form may name another host, or may make the request more than a read.
USUAL_FORMS: dict[Role, re.Pattern[str]] = {
    "repository": re.compile(rf"(?:https://github\.com/)?{_REPOSITORY}"),
    "endpoint": re.compile(
        rf"(?!.*(?:{_GUARDED}|\.\.(?!\.)(?<!\.\.\.)|//))/?[\w{{][\w./{{}}@-]*(?:\?[^#\s]*)?", re.I
    ),
    "header": re.compile(r"(?:Accept|X-GitHub-Api-Version): ?[\w./+-]+", re.I),
    # The number of a pull request may be given as its branch or its address.
    "count": re.compile(r"(?:https://github\.com/)?[\w#][\w./#-]*"),
}

_OUTPUT = flags("--json", takes="text") | flags("--jq/-q", takes="query")
_COMMON = _OUTPUT | flags("-R/--repo", takes="repository")
_LIMIT = flags("-L/--limit", takes="count")
_LIST = (
    _COMMON
    | _LIMIT
    | flags("-s/--state", takes="word")
    | flags(
        "-S/--search -A/--author -l/--label -a/--assignee --head --base --branch --milestone", takes="text"
    )
)


class Looks(Verb, frozen=True, kw_only=True):
    """A verb that only reads GitHub."""

    category: Category | None = "read-only"
    sort: Sort = "github"
    pure: re.Pattern[str] | None = SELF_CONTAINED


_VERBS = (
    Looks(
        names="pr view, issue view, run view",
        operands=("count",),
        flags=_COMMON
        | flags("-c/--comments --log --log-failed --exit-status")
        | flags("--job --attempt", takes="count"),
    ),
    Looks(
        names="pr diff, pr checks",
        operands=("count",),
        flags=_COMMON
        | flags("--name-only --patch --watch --required --fail-fast")
        | flags("--interval", takes="count")
        | flags("--color", takes="word"),
    ),
    Looks(names="pr list, pr status, issue list, issue status", flags=_LIST | flags("--draft")),
    Looks(
        names="run list",
        flags=_LIST | flags("-w/--workflow --status -b --commit --event --user", takes="text"),
    ),
    Looks(
        names="run watch",
        operands=("count",),
        flags=_COMMON | flags("--exit-status --compact") | flags("-i/--interval", takes="count"),
    ),
    Looks(names="repo view", operands=("repository",), flags=_OUTPUT | flags("-b/--branch", takes="text")),
    Looks(names="repo list", flags=_OUTPUT | _LIMIT),
    Looks(
        names="release list, release view, workflow list, workflow view, label list",
        operands=("count",),
        flags=_COMMON | _LIMIT | flags("--yaml --all"),
    ),
    Looks(
        names="search code, search commits, search issues, search prs, search repos",
        operands=("text",),
        flags=_COMMON
        | _LIMIT
        | flags(
            "--owner --state --author --label --language --filename --extension --sort --order", takes="text"
        ),
    ),
    # A field or an input would make the request a POST, so neither flag is listed.
    Looks(
        names="api",
        category="network-exec",
        operands=("endpoint",),
        flags=flags("--paginate --slurp -i/--include")
        | flags("--jq/-q", takes="query")
        | flags("-X/--method", takes="method")
        | flags("-H/--header", takes="header"),
    ),
    Verb(names="pr, issue, run, repo, release, workflow", category="unknown", operands=("target", "word")),
)

_CATALOGUE = Catalogue(
    verbs=(
        Listed(
            "read-only", "browse, completion, help, licenses, reference, status, version, preview, search"
        ),
        Listed(
            "read-only",
            "list, view",
            under="""agent-task, codespace, discussion, gist, issue, pr, project, release, repo, ruleset, run,
            workflow""",
        ),
        Listed(
            "read-only",
            "list",
            under="alias, cache, config, extension, gpg-key, label, org, secret, skill, ssh-key, variable",
        ),
        Listed("read-only", "status", under="auth, issue, pr"),
        Listed("read-only", "get", under="config, variable"),
        Listed("read-only", "trusted-root, verify", under="attestation"),
        Listed("read-only", "logs, ports", under="codespace"),
        Listed("read-only", "browse, search", under="extension"),
        Listed("read-only", "checks, diff", under="pr"),
        Listed("read-only", "field-list, item-list", under="project"),
        Listed("read-only", "verify, verify-asset", under="release"),
        Listed("read-only", "read-dir, read-file", under="repo"),
        Listed(
            "read-only", "list, view", under="repo autolink, repo deploy-key, repo gitignore, repo license"
        ),
        Listed("read-only", "check", under="ruleset"),
        Listed("read-only", "watch", under="run"),
        Listed("read-only", "preview, search", under="skill"),
        Listed("network-exec", "api"),
        Listed(
            "network-exec", "create", under="agent-task, codespace, discussion, issue, label, pr, project"
        ),
        Listed("network-exec", "edit", under="codespace, discussion, issue, label, pr, project, repo"),
        Listed("network-exec", "comment", under="discussion, issue, pr"),
        Listed("network-exec", "close, lock, reopen, unlock", under="issue, pr"),
        Listed("network-exec", "download", under="attestation, release, run"),
        Listed("network-exec", "clone", under="gist, label, repo"),
        Listed("network-exec", "code, cp, jupyter, ssh, stop", under="codespace"),
        Listed("network-exec", "develop, pin, transfer, unpin", under="issue"),
        Listed("network-exec", "checkout, merge, ready, revert, review, update-branch", under="pr"),
        Listed(
            "network-exec",
            """close, copy, field-create, item-add, item-archive, item-create, item-edit, link,
            mark-template, unlink""",
            under="project",
        ),
        Listed("network-exec", "create, fork, set-default, sync, unarchive", under="repo"),
        Listed("network-exec", "create", under="repo autolink"),
        Listed("network-exec", "cancel, rerun", under="run"),
        Listed("network-exec", "set", under="variable"),
        Listed("network-exec", "disable, enable, run", under="workflow"),
        Listed("file-edit", "create", under="extension"),
        Listed("file-edit", "clear-cache", under="config"),
        Listed("publish", "create, edit, upload", under="release"),
        Listed("publish", "create, edit, rename", under="gist"),
        Listed("publish", "publish", under="skill"),
        Listed(
            "delete",
            "delete",
            under="alias, cache, codespace, gist, gpg-key, issue, label, project, release, repo, run",
        ),
        Listed("delete", "delete", under="secret, ssh-key, variable"),
        Listed("delete", "remove", under="extension"),
        Listed("delete", "rebuild", under="codespace"),
        Listed("delete", "field-delete, item-delete", under="project"),
        Listed("delete", "delete-asset", under="release"),
        Listed("delete", "archive", under="repo"),
        Listed("delete", "delete", under="repo autolink, repo deploy-key"),
        Listed("dynamic-plugin", "install, upgrade, update", under="extension, skill"),
        Listed("privilege", "copilot"),
        Listed("privilege", "import, set", under="alias"),
        Listed("privilege", "login, logout, refresh, setup-git, switch, token", under="auth"),
        Listed("privilege", "set", under="config, secret"),
        Listed("privilege", "add", under="gpg-key, ssh-key"),
        Listed("privilege", "exec", under="extension"),
        Listed("privilege", "forward, visibility", under="codespace ports"),
        Listed("privilege", "rename", under="repo"),
        Listed("privilege", "add", under="repo deploy-key"),
    ),
    aliases={
        "agent-task": "agent, agents, agent-tasks",
        "attestation": "at",
        "pr checkout": "co, pr co",
        "codespace": "cs",
        "extension": "ext, extensions",
        "ruleset": "rs",
        "skill": "skills",
        "extension remove": "extension uninstall",
        "secret delete": "secret remove",
        "variable delete": "variable remove",
        "skill install": "skill add",
        "skill preview": "skill show",
    },
    subverb_aliases={"list": "ls", "create": "new"},
    valued_flags="-R --repo",
)

PROGRAMS = (
    Program(
        names="gh",
        category="unknown",
        operands=("target", "word"),
        verbs=_VERBS,
        catalogue=_CATALOGUE,
        plain_verbs=True,
        hazards=(
            Hazard("privilege", "pr merge", "--admin"),
            Hazard("privilege", "auth status", "-t --show-token"),
            Hazard("privilege", "repo edit", "--visibility"),
            Hazard("delete", "pr merge, pr close", "-d --delete-branch"),
            Hazard("delete", "pr checkout, repo sync", "-f --force"),
            Hazard("delete", "release upload", "--clobber"),
            Hazard("publish", "repo create", "--push"),
        ),
        rewrites="""pr checkout, pr merge, pr revert, issue develop, repo clone, repo sync, gist clone,
        run download, release download, attestation download""",
        query_flags="--jq -q",
        remote_verbs="api",
    ),
)
