"""JavaScript's runtimes, package managers and checks."""

import re

from msgspec.structs import replace

from ...config import Category
from ..records.program import (
    Catalogue,
    Check,
    CheckVerb,
    Globals,
    Hazard,
    Listed,
    Program,
    Role,
    Tasks,
    Verb,
    Wrapper,
    flags,
    quiet,
)

_INLINE = re.compile(r"-[a-z]*[epi]$|--eval|--print")
_QUIET = quiet("--silent/-s --verbose --no-color") | quiet("--color", takes="text", optional=True)
_TEST_FLAGS = (
    flags("--coverage --ci --runInBand --run --passWithNoTests --no-coverage")
    | flags("-t/--testNamePattern", takes="text")
    | flags("--testPathPattern/--testPathPatterns", takes="pattern")
    | flags("--reporter", takes="word")
    | quiet("--bail", takes="count", optional=True)
    | _QUIET
)

# What npm, pnpm, yarn and bun share.
_SHARED_VERBS = (
    Listed(
        "read-only",
        """audit, bin, bugs, completion, diff, docs, doctor, explain, find-dupes, fund, get, help,
        help-search, licenses, ll, ls, outdated, ping, prefix, query, repo, root, sbom, search, stars,
        view, whoami, cache, config, pkg""",
    ),
    Listed(
        "read-only",
        "ls, list, get, view, ls-packages, ls-collaborators",
        under="dist-tag, owner, team, org, access, stage, token, profile",
    ),
    Listed("build", "run, test, start, stop, restart, rebuild, pack"),
    Listed("file-edit", "dedupe, shrinkwrap, uninstall"),
    Listed("git-local", "version"),
    Listed("network-exec", "install, install-test, install-ci-test, ci, update, init, exec, star, unstar"),
    Listed("publish", "publish, deprecate, undeprecate"),
    Listed("publish", "add, set", under="dist-tag"),
    Listed("publish", "publish, approve", under="stage"),
    Listed("delete", "unpublish, prune"),
    Listed("delete", "clean, clear, rm, delete, prune", under="cache"),
    Listed("delete", "rm", under="cache npx"),
    Listed("delete", "rm, remove, del, r, d", under="dist-tag"),
    Listed("delete", "delete", under="pkg"),
    Listed("delete", "reject", under="stage"),
    Listed(
        "privilege",
        """access, adduser, login, logout, org, owner, profile, team, token, trust, set, edit, explore,
        link, approve-scripts, deny-scripts, install-scripts""",
    ),
    Listed("privilege", "set, delete, del, rm, edit, fix", under="config"),
)
_SHARED_ALIASES = {
    "owner": "author, owners",
    "docs": "home",
    "bugs": "issues",
    "view": "info, show, v",
    "search": "find, s, se",
    "explain": "why",
    "install": "add, i, in, ins, inst, insta, instal, isnt, isnta, isntal, isntall",
    "uninstall": "unlink, remove, rm, r, un",
    "rebuild": "rb",
    "ls": "list",
    "ll": "la",
    "link": "ln",
    "init": "create, innit",
    "install-test": "it",
    "update": "u, up, upgrade, udpate",
    "config": "c",
    "install-ci-test": "cit, sit, clean-install-test",
    "test": "t, tst",
    "dedupe": "ddp",
    "run": "run-script, rum, urn",
    "exec": "x",
    "ci": "clean-install, ic, install-clean, isntall-clean",
    "version": "verison",
    "help": "hlep",
    "dist-tag": "dist-tags",
    "org": "ogr",
    "adduser": "add-user",
}
_VALUED = """-C --dir --cwd --prefix -F --filter --filter-prod --workspace --registry --loglevel --reporter
    --cache --userconfig --tag --otp --access --scope --include --exclude --omit --env-file
    --workspace-concurrency --from -j --jobs"""
_HAZARDS = (
    Hazard("privilege", flags="-g --global --location=global"),
    Hazard("network-exec", "install, ci, dlx"),
)
_FILTERS = {"--filter": 1, "-F": 1, "-r": 0, "--recursive": 0}

_RUN = Verb(
    names="run, run-script",
    category="build",
    sort="named",
    operands=("target", "word"),
    flags=quiet("-s/--silent"),
)
_RUN_TESTS = "run test, run-script test, run test:unit, run test:integration, run test:e2e"
_TESTS = f"test, test:unit, test:integration, test:e2e, jest, vitest, vitest run, {_RUN_TESTS}"
# All but npm hand a script its flags without `--`. They may pass on a `--` too, which makes another action.
_TEST = Verb(
    names=_TESTS,
    category="build",
    sort="named",
    operands=("spec",),
    flags=_TEST_FLAGS | flags("--"),
    forwarded={},
)

_PNPM_CATALOGUE = Catalogue(
    verbs=(
        *_SHARED_VERBS,
        Listed("read-only", "cat-file, cat-index, find-hash, ignored-builds, peers, store, tasks"),
        Listed("build", "pack-app, pipeline"),
        Listed("file-edit", "catalog, change, deploy, import, lane, patch, patch-commit, set-script"),
        Listed("network-exec", "dlx, fetch"),
        Listed("delete", "clean, purge, patch-remove"),
        Listed("delete", "prune", under="store"),
        Listed("privilege", "approve, approve-builds, permissions, env, runtime, self-update, setup, shim"),
    ),
    aliases=_SHARED_ALIASES
    | {
        "licenses": "licences",
        "uninstall": "unlink, remove, rm, r, un, uni, dislink",
        "set-script": "ss",
        "runtime": "rt",
    },
    valued_flags=_VALUED,
    passes={"recursive": 0, "multi": 0, "m": 0, "pm": 0, "with": 1},
    runs_scripts=True,
)
_YARN_CATALOGUE = Catalogue(
    verbs=(
        *_SHARED_VERBS,
        Listed("read-only", "check, generate-lock-entry, versions, constraints"),
        Listed("file-edit", "import, unplug, patch, patch-commit"),
        Listed("network-exec", "dlx, upgrade-interactive"),
        Listed("unknown", "node"),
        Listed("delete", "autoclean"),
        Listed("dynamic-plugin", "plugin"),
        Listed("privilege", "global, policies"),
    ),
    aliases=_SHARED_ALIASES | {"dist-tag": "dist-tags, tag"},
    valued_flags=_VALUED,
    passes={"npm": 0, "workspaces": 0, "foreach": 0, "workspace": 1},
    runs_scripts=True,
)
_BUN_CATALOGUE = Catalogue(
    verbs=(
        *_SHARED_VERBS,
        Listed("read-only", "scan, hash, hash-string, hash-print, untrusted, default-trusted"),
        Listed("build", "build, check, compile, lint"),
        Listed("file-edit", "fmt, patch, migrate"),
        Listed("network-exec", "fetch"),
        Listed("privilege", "repl, upgrade"),
    ),
    aliases=_SHARED_ALIASES
    | {
        "update": "u, up, udpate",
        "install": f"a, {_SHARED_ALIASES['install']}",
        "init": "create, innit, c",
        "config": "config",
    },
    valued_flags=_VALUED,
    passes={"pm": 0},
    runs_scripts=True,
)


class PackageManager(Program, frozen=True, kw_only=True):
    """What npm, pnpm, yarn and bun have in common."""

    category: Category | None = "unknown"
    operands: tuple[Role, ...] = ("target", "word")
    hazards: tuple[Hazard, ...] = _HAZARDS
    plain_verbs: bool = True
    installs: str = "install, ci, install-test, install-ci-test"
    manifests: str = "package.json"
    rewrites: str = "pkg, init, set-script"


PROGRAMS = (
    Program(
        names="node",
        category="unknown",
        operands=("script",),
        flags=flags("-v/--version"),
        traits=("interpreter",),
        inline=_INLINE,
    ),
    Program(names="tsx ts-node", traits=("interpreter",), inline=_INLINE),
    Program(
        names="deno",
        settings="deno.json deno.jsonc",
        category="unknown",
        operands=("target", "word"),
        verbs=(
            Verb(names="task", category="build", sort="named", operands=("target", "word")),
            CheckVerb(names="test", operands=("spec",), flags=flags("--filter", takes="text")),
            CheckVerb(names="lint, check", operands=("name",)),
        ),
        hazards=(Hazard("privilege", "eval"), Hazard("publish", "publish")),
        tasks=Tasks(manifest="deno.json"),
        traits=("interpreter",),
    ),
    # Package managers
    PackageManager(
        names="npm",
        settings=".npmrc",
        verbs=(
            _RUN,
            # Before `--` a flag is npm's own, and the word after it becomes an operand of the script.
            Verb(
                names=f"test, t, {_RUN_TESTS}",
                category="build",
                sort="named",
                operands=("spec",),
                flags=_QUIET,
                forwarded=_TEST_FLAGS,
            ),
        ),
        catalogue=Catalogue(
            verbs=_SHARED_VERBS, aliases=_SHARED_ALIASES, valued_flags=f"{_VALUED} -w", abbreviates=True
        ),
        globals=Globals(inert="-s --silent", packages={"-w": 1, "--workspace": 1}),
        hazards=(*_HAZARDS, Hazard("privilege", flags="-c --call")),
        wrappers=(Wrapper("runner", "exec --"),),
        tasks=Tasks(manifest="package.json", optional_run="test", keeps_flags=True),
    ),
    PackageManager(
        names="pnpm",
        settings=".npmrc .pnpmfile.cjs",
        verbs=(_RUN, _TEST),
        catalogue=_PNPM_CATALOGUE,
        globals=Globals(inert="-s --silent", packages=_FILTERS | {"-w": 0}),
        wrappers=(Wrapper("runner", "exec"),),
        tasks=Tasks(manifest="package.json", optional_run="any"),
    ),
    PackageManager(
        names="yarn",
        settings=".npmrc .yarnrc .yarnrc.yml",
        verbs=(_RUN, _TEST),
        catalogue=_YARN_CATALOGUE,
        wrappers=(Wrapper("runner", "exec"),),
        tasks=Tasks(manifest="package.json", optional_run="any"),
    ),
    PackageManager(
        names="bun",
        settings="bunfig.toml",
        verbs=(
            _RUN,
            replace(_TEST, names=_RUN_TESTS),
            # `bun test` is bun's own test runner, and not the script of that name.
            CheckVerb(names="test", operands=("spec",), flags=_TEST_FLAGS, forwarded={}),
        ),
        catalogue=_BUN_CATALOGUE,
        globals=Globals(inert="--silent", packages=_FILTERS),
        tasks=Tasks(manifest="package.json"),
        inline=_INLINE,
    ),
    Program(names="yarnpkg", same_as="yarn"),
    Program(names="pn", same_as="pnpm"),
    Program(names="pnpx pnx", same_as="pnpm dlx"),
    Program(
        names="npx",
        hazards=(Hazard("network-exec"), Hazard("privilege", flags="-c --call")),
        wrappers=(Wrapper("runner", own="(?:(?:-y|--yes|--no-install) )?"),),
    ),
    Program(names="bunx", hazards=(Hazard("network-exec"),), wrappers=(Wrapper("runner"),)),
    Program(names="cross-env", wrappers=(Wrapper("spelling", assigns=True),)),
    Program(names="corepack dotenv", wrappers=(Wrapper("launcher"),)),
    Program(names="lerna changeset jsr", hazards=(Hazard("publish", "publish"),)),
    # Checks
    Check(
        names="jest",
        settings="jest.config.* package.json",
        runs_projects=True,
        operands=("test",),
        flags=_TEST_FLAGS,
    ),
    Check(
        names="vitest",
        settings="vite.config.* vitest.config.* vitest.workspace.* vitest.projects.*",
        runs_projects=True,
        operands=("spec",),
        flags=_TEST_FLAGS,
        verbs=(
            CheckVerb(names="run", operands=("test",), flags=_TEST_FLAGS),
            Verb(names="init, bench, watch, dev", category="unknown"),
        ),
    ),
    Check(
        names="mocha",
        settings=".mocharc.* package.json",
        operands=("spec",),
        flags=flags("-g/--grep", takes="text") | quiet("-b/--bail"),
    ),
    Program(
        names="playwright",
        settings="playwright.config.*",
        verbs=(
            CheckVerb(
                names="test",
                operands=("spec",),
                flags=flags("--list")
                | flags("-g/--grep", takes="text")
                | flags("--project --reporter", takes="word")
                | flags("--workers --timeout", takes="count")
                | quiet("-x --quiet"),
            ),
        ),
    ),
    Check(
        names="tsc vue-tsc",
        settings="tsconfig.json",
        clusters=False,
        flags=flags("--noEmit -b/--build --skipLibCheck")
        | flags("-p/--project", takes="word")
        | quiet("--pretty"),
    ),
    Check(
        names="eslint",
        settings="eslint.config.* .eslintrc* .eslintignore package.json",
        operands=("name",),
        flags=flags("--no-warn-ignored")
        | flags("--max-warnings", takes="count")
        | flags("--ext", takes="word")
        | quiet("--quiet --no-color")
        | quiet("--color", takes="text", optional=True),
        hazards=(Hazard("file-edit", flags="--fix"),),
    ),
    Check(
        names="prettier",
        settings="prettier.config.* .prettierrc* .prettierignore package.json",
        category="file-edit",
        operands=("out",),
        flags=flags("-c/--check"),
        lists_with="-c",
    ),
    Program(
        names="biome",
        settings="biome.json biome.jsonc .biome.json .biome.jsonc",
        verbs=(
            CheckVerb(
                names="check, lint, ci",
                operands=("name",),
                flags=quiet("--verbose") | quiet("--max-diagnostics", takes="count"),
            ),
        ),
    ),
    Check(names="markdownlint-cli2 markdownlint", settings=".markdownlint* package.json", operands=("name",)),
    Check(
        names="stylelint",
        settings="stylelint.config.* .stylelintrc* .stylelintignore package.json",
        operands=("name",),
    ),
    Check(names="oxlint", settings="oxlint.config.* .oxlintrc*", operands=("name",)),
)
