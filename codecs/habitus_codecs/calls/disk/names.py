"""What a path's name alone says of it. Letter case is ignored, as some file systems ignore it."""

import re

KEY_FILES = ("id_rsa", "id_ed25519", "id_ecdsa", "id_dsa", "credentials", "credentials.json")
KEY_SUFFIXES = (".pem", ".key", ".p12", ".pfx", ".env")

_KEY_ENDINGS = (*(f"/{name}" for name in KEY_FILES), *KEY_SUFFIXES)
_CREDENTIAL = re.compile(
    r"""/\.(?:
        env(?![.-](?:example|sample|template)$)[._-][^/]*+ | envrc
      | netrc | npmrc | pypirc | pgpass | git-credentials | mcp\.json
      | ssh | gnupg | aws | azure | kube | docker/config\.json | config/(?:gcloud|gh)
    )(?:/|$)""",
    re.VERBOSE,
)
# These usually hold a secret. That is enough for the fuse, but not for a hard deny.
_LIKELY_SECRET = re.compile(
    r"""/(?:
        \.(?:secrets? | htpasswd | flaskenv | dev\.vars | my\.cnf | s3cfg | boto | dockercfg
          | [\w.-]{0,32}(?:token|history))
      | kubeconfig | id_(?:rsa|ed25519|ecdsa|dsa)[_.-][^/]*+(?<!\.pub) | (?:token|auth)\.json
      | secrets/[\w-]++(?:\.(?:txt|json|ya?ml|toml))?
    )$""",
    re.VERBOSE,
)
_LIKELY_SUFFIX = re.compile(r"\.(?:tfstate|tfvars|tfvars\.json|jks|keystore|p8|ppk|kdbx|keytab|ovpn)$")
_SECRET_WORD = re.compile(
    r"secret|credential|passw(?:or)?d|service.?account|(?:api|private|access).?(?:key|token)"
)
_DATA_FILE = re.compile(r"\.(?:json|ya?ml|toml|ini|cfg|conf|properties|xml|txt|csv|enc)$")
_SAMPLE = re.compile(r"[._-](?:example|sample|template)(?:\.\w+)?$")
_BACKUP = re.compile(r"~$|\.(?:bak|backup|old|orig|save)$")
# Any other hidden name may be some tool's login.
_KNOWN_HIDDEN = re.compile(
    r"""\.(?:
        git | github | gitattributes | \w+ignore | gitlab-ci\.yml | circleci | travis\.yml | editorconfig
      | env\.(?:example|sample|template) | venv | tox | flake8 | (?:pylint|coverage|nvm)rc | \w+-version
      | (?:eslint|prettier|babel)rc[.\w]* | (?:pre-commit-config|readthedocs|golangci)\.ya?ml | ruff\.toml
    )""",
    re.VERBOSE,
)
# Too weak a sign for the fuse, but enough to pin a path, unless it is code, a document or a public key.
_HINT = re.compile(
    r"""(?<![a-z])(?:key|pass|cred|vault)s?(?![a-z])
      | (?:token|secret|passw(?:or)?d|credential|cookie|(?:api|priv(?:ate)?)key|kubeconfig)s?(?![a-z])
      | (?:^|/)env[._-][^/]*$ | \.(?:asc|gpg|pgp)$ | wp-config""",
    re.VERBOSE,
)
# Hints in the last part of a path, where letter case matters for a name such as `signingKey.json`.
_NAME_HINT = re.compile(r"(?i:[._-]env[._-]|\.tf(?:state|vars)\.|adminsdk)[^/]*$|[a-z]Keys?(?![a-z])[^/]*$")
_SOURCE = re.compile(
    r"\.(?:pyi?|[cm]?[jt]sx?|go|rs|rb|(?<!wp-config\.)php|java|kt|swift|cs|[ch](?:pp)?|vue|s?css|html"
    r"|md|rst|pub)$"
)
_SYSTEM_SECRET = re.compile(
    r"/(?:private/)?etc/(?:g?shadow|sudoers|ssh/)|/proc/(?:self|thread-self|\d+)(?:/|$)"
)
# Files that make some other program run code, or that steer an agent.
_CONTROL = re.compile(
    r"""/(?:
        \.git | \.gitconfig | \.gitmodules | \.vscode | \.idea | \.husky | \.dsh
      | \.(?:claude|codex)(?!/worktrees/[^/])
      | \.bash[^/]*+ | \.z(?:sh[^/]*+|profile|login) | \.profile | \.config/(?:autostart|fish|git|systemd)
      | library/launch(?:agents|daemons)
    )(?:/|$)""",
    re.VERBOSE,
)
# The same, but harmless to read.
_STEERING = re.compile(
    r"""/(?:
        \.github(?:/?$|/(?:workflows|actions|instructions|prompts|agents|hooks|copilot-instructions\.md))
      | \.agents | \.pi | \.windsurf(?:rules)? | \.clinerules | opencode\.jsonc?
      | (?:agents|claude|gemini)(?:\.local|\.override)?\.md | \.githooks | \.gitlab-ci\.yml | \.circleci
      | \.devcontainer | \.pre-commit-config\.yaml | \.cursor(?:rules)? | \.gemini | \.opencode
    )(?:/|$)""",
    re.VERBOSE,
)
_GIT_REF = re.compile(r"/\.git/(?:head$|refs(?:/|$))")
_SYSTEM = re.compile(r"/(?:etc|bin|sbin|usr|boot|lib|lib64|system|library|private/etc|windows)(?:/|$)")
_MACHINE = re.compile(r"/(?:home|users|root|var|proc|sys|dev|run)(?:/|$)")
# Folders that a package manager fills with other people's published code.
_DEPENDENCIES = re.compile(
    r"/(?:node_modules|bower_components|(?:site|dist)-packages|\.?venv|\.[tn]ox|vendor|pods|\.yarn/cache)/"
)
# What a compiler or a checker keeps for its next run. A build's output is not among them, because
# bundlers copy settings into it.
_CACHES = re.compile(
    r"/(?:__pycache__|\.(?:mypy|pytest|ruff)_cache|\.hypothesis|[^/]+\.egg-info|target/(?:debug|release))/"
)
_COMPILED = re.compile(r"\.(?:py[co]|o|so|dylib|class|tsbuildinfo|eslintcache|ds_store)$")
_SETTINGS = re.compile(
    r"""\.(?:json[c5]?|ya?ml|toml|ini|cfg|co?nf|config|properties|xml|plist|tfvars|hcl|xcconfig|env)$
      | (?:^|\.)env(?:[._-]|$) | ^\.[\w.-]*(?:rc|vars)$ | ^(?:config|activate|environment)$
      | (?:settings|config|secrets?|credentials)[\w.-]*\.(?:py|php|rb|exs|[cm]?[jt]s|sh)$""",
    re.VERBOSE,
)
_MORE_CODE = re.compile(
    r"""\.(?:
        pyx | svelte | astro | erb | kts | scala | mm? | fs | cc | hh | [ch]xx | cu | zig | dart | lua | exs?
      | erl | hs | ml | clj | jl | r | pl | (?:ba|z)?sh | proto | graphql | gql | prisma | sass | less | tex
    )$""",
    re.VERBOSE,
)
_DOCUMENT = re.compile(r"\.(?:mdx?|txt|rst|adoc)$")
_DATABASE = re.compile(r"\.(?:db|sqlite3?|duckdb)(?:-wal|-shm|-journal)?$")


def is_credential(path: str) -> bool:
    """Whether a path surely names a credential, such as `.env` or a key. This is enough for a hard deny."""
    path = path.lower()
    name = f"/{path}".rstrip("/")
    return name.endswith(_KEY_ENDINGS) or bool(_CREDENTIAL.search(name) or _SYSTEM_SECRET.match(path))


def may_be_secret(path: str) -> bool:
    """Whether an absolute path names a credential, or a file that usually holds one. This trips the fuse."""
    path = _BACKUP.sub("", path.lower())
    name = path.rpartition("/")[2]
    if is_credential(path):
        return True
    likely = (
        _LIKELY_SECRET.search(path)
        or _LIKELY_SUFFIX.search(name)
        or (_DATA_FILE.search(name) and _SECRET_WORD.search(name))
    )
    return bool(likely) and not _SAMPLE.search(name)


def is_source(name: str) -> bool:
    """Whether a name in lower case is that of code or a document.

    Such a name is cleared of hints at a secret.
    """
    return _SOURCE.search(name) is not None and not name.startswith((".", "id_"))


def is_code(name: str) -> bool:
    """Whether the name is that of code in any common language. Unlike `is_source`, it clears nothing."""
    return is_source(name.lower()) or _MORE_CODE.search(name.lower()) is not None


def is_document(name: str) -> bool:
    return _DOCUMENT.search(name.lower()) is not None


def is_settings(name: str) -> bool:
    """Whether a file of this name is the kind in which people keep settings."""
    return _SETTINGS.search(name.lower()) is not None


def is_database(path: str) -> bool:
    return _DATABASE.search(path.lower()) is not None


def in_dependencies(relative: str) -> bool:
    """Whether the path lies among installed packages. A folder's path ends in a slash."""
    return _DEPENDENCIES.search(f"/{relative.lower()}") is not None


def in_cache(relative: str) -> bool:
    """Whether the path lies in a compiler's or a checker's cache. A folder's path ends in a slash."""
    return _CACHES.search(f"/{relative.lower()}") is not None


def is_compiled(name: str) -> bool:
    """Whether a name is that of a compiler's or a checker's by-product, such as `a.pyc`."""
    return _COMPILED.search(name.lower()) is not None


def is_obscure(relative: str) -> bool:
    """Whether the path hints at a secret, or has a hidden part that is not known to be harmless to read.

    Code and documents are cleared wherever they lie.
    """
    path = f"/{relative.lower()}"
    if is_source(path.rpartition("/")[2]):
        return False
    is_hinted = _HINT.search(path) or _NAME_HINT.search(relative)
    if is_hinted and not _SOURCE.search(path) and not _SAMPLE.search(path):
        return True
    return "/." in path and any(
        part[:1] == "." and not _KNOWN_HIDDEN.fullmatch(part) for part in path.split("/")
    )


def is_steering(path: str) -> bool:
    """Whether a path steers an agent or runs later, as `AGENTS.md` and a CI workflow do.

    Reading one is harmless.
    """
    return _STEERING.search(path.lower()) is not None


def is_control(path: str, *, reading: bool = False) -> bool:
    """Whether an absolute path makes another program run code, as `.git` and `.bashrc` do.

    With `reading`, git's HEAD and refs do not count.
    """
    path = path.lower()
    return _CONTROL.search(path) is not None and not (reading and _GIT_REF.search(path))


def is_system(path: str) -> bool:
    """Whether an absolute path lies in one of the operating system's own folders."""
    return _SYSTEM.match(path.lower()) is not None


def belongs_to_machine(path: str) -> bool:
    """Whether a path is the system's or in somebody's home, and so is no part of a workspace that is `/`."""
    return is_system(path) or _MACHINE.match(path.lower()) is not None
