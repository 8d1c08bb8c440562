"""The toolchains of Rust, Go, Ruby, PHP and other languages."""

import re

from ..records.program import Check, CheckVerb, Hazard, Program, Tasks, Verb, Wrapper, flags, quiet

_EVALUATES = re.compile(r"-[A-Za-z0-9]*[eE]")
_CARGO = (
    flags("-r/--release --workspace --all --all-targets --all-features --lib --bins --tests --doc --locked")
    | flags("--offline --no-default-features --no-deps --no-fail-fast")
    | flags("-p/--package -F/--features --test --bin", takes="word")
    | flags("-j/--jobs", takes="count")
    | quiet("-q/--quiet -v/--verbose")
    | quiet("--color --message-format", takes="text")
)
# A build runs no test, so which of the project's code it compiles, and how it warns, makes no difference.
_CARGO_BUILD = (
    _CARGO
    | quiet("--workspace --all --all-targets --lib --bins --tests")
    | quiet("-p/--package --bin --test", takes="text")
)
_GO = flags("-race -trimpath") | flags("-tags -mod", takes="word") | quiet("-v")

PROGRAMS = (
    Program(
        names="cargo",
        settings="rustfmt.toml .rustfmt.toml clippy.toml .clippy.toml rust-toolchain* .config/nextest.toml",
        category="unknown",
        operands=("target", "word"),
        verbs=(
            CheckVerb(names="build, check, doc", flags=_CARGO_BUILD),
            CheckVerb(names="clippy", flags=_CARGO_BUILD, forwarded=quiet("-D -W -A", takes="text")),
            CheckVerb(
                names="test",
                operands=("text",),
                flags=_CARGO | flags("--no-run"),
                forwarded=flags("--exact --ignored")
                | flags("--test-threads", takes="count")
                | quiet("--nocapture --no-capture --show-output"),
            ),
            CheckVerb(names="nextest run", operands=("text",), flags=_CARGO | quiet("--no-capture")),
            CheckVerb(names="fmt", category="file-edit", flags=flags("--all --check"), forwarded={}),
        ),
        hazards=(Hazard("network-exec", "install, add"), Hazard("publish", "publish")),
        installs="add",
        calls="tree, metadata, search, update, fetch, version, --version",
        tasks=Tasks(files=".cargo/config.toml .cargo/config", movable=False),
    ),
    Program(
        names="go",
        settings="go.work",
        category="unknown",
        operands=("target", "word"),
        verbs=(
            CheckVerb(
                names="test, vet",
                operands=("package",),
                clusters=False,
                flags=_GO
                | flags("-short -cover")
                | flags("-run", takes="text")
                | flags("-skip", takes="word")
                | flags("-p -parallel", takes="count")
                | quiet("-json -failfast")
                | quiet("-count -timeout", takes="count"),
            ),
            CheckVerb(
                names="build", operands=("package",), clusters=False, flags=_GO | flags("-o", takes="out")
            ),
            Verb(names="fmt", category="unknown", sort="check"),
            Verb(names="mod", category="build", sort="call", operands=("target", "word")),
        ),
        hazards=(Hazard("network-exec", "install, get"),),
        installs="get",
        calls="list, doc, version",
        traits=("interpreter",),
    ),
    Check(
        names="gofmt",
        category="read-only",
        operands=("name",),
        clusters=False,
        flags=flags("-l -d -s"),
        hazards=(Hazard("file-edit", flags="-w"),),
    ),
    Program(
        names="golangci-lint",
        settings=".golangci.*",
        verbs=(
            CheckVerb(
                names="run",
                operands=("package",),
                flags=flags("--timeout", takes="count") | quiet("-v/--verbose"),
            ),
        ),
    ),
    Check(
        names="shellcheck",
        settings=".shellcheckrc shellcheckrc",
        operands=("file",),
        flags=flags("-S/--severity -s/--shell -f/--format", takes="word"),
    ),
    # Ruby
    Program(names="ruby perl", traits=("interpreter",), inline=_EVALUATES),
    Program(
        names="bundle", wrappers=(Wrapper("runner", "exec"),), installs="install, add", manifests="Gemfile"
    ),
    Program(names="gem", hazards=(Hazard("publish", "push"),)),
    Check(
        names="rspec",
        settings=".rspec .rspec-local",
        stub=True,
        operands=("spec",),
        flags=flags("-e/--example", takes="text")
        | flags("-t/--tag -f/--format", takes="word")
        | quiet("--fail-fast -b/--backtrace"),
    ),
    Check(
        names="rubocop",
        settings=".rubocop .rubocop.yml .config/rubocop/config.yml",
        stub=True,
        operands=("name",),
    ),
    # PHP
    Program(names="php", traits=("interpreter",), inline=re.compile(r"-[rRBEa]")),
    Check(
        names="phpunit pest",
        settings="phpunit.xml phpunit.xml.dist phpunit.dist.xml",
        stub=True,
        operands=("spec",),
        flags=flags("--filter", takes="text")
        | flags("--testsuite --group", takes="word")
        | quiet("--testdox --stop-on-failure"),
    ),
    Program(
        names="phpstan",
        settings="phpstan*.neon*",
        stub=True,
        verbs=(CheckVerb(names="analyse, analyze", operands=("name",)),),
    ),
    # Others
    Program(names="lua rscript osascript", inline=_EVALUATES),
    Program(
        names="dotnet",
        settings="*.sln *.slnx *.csproj *.fsproj *.vbproj Directory.Build.* *.runsettings",
        category="unknown",
        operands=("target", "word"),
        verbs=(
            CheckVerb(
                names="build, test", flags=flags("--no-build --no-restore") | flags("--filter", takes="text")
            ),
        ),
    ),
    Program(
        names="swift",
        settings="Package.swift",
        verbs=(CheckVerb(names="build, test", flags=flags("--filter", takes="text")),),
    ),
    Program(
        names="dart flutter",
        settings="dart_test.yaml analysis_options.yaml",
        verbs=(CheckVerb(names="test, analyze", operands=("spec",)),),
    ),
    Program(names="ctest", sort="check", settings="CTestTestfile.cmake CTestCustom.cmake CMake*Presets.json"),
    Program(names="cc gcc g++ clang clang++ javac rustc", sort="check"),
)
