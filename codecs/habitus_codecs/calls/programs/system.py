"""Shells, wrappers, and programs that act on the machine or the network."""

import re

from ..records.program import Hazard, Program, Wrapper, flags
from ..records.refusals import Refusal

_PRIVILEGED = (Hazard("privilege"),)
_LAUNCHES = (Wrapper("launcher"),)
_DURATION = r"[0-9]+(?:\.[0-9]+)?[smhd]?"
_SIGNAL = "(?:9|(?:SIG)?(?:KILL|TERM|INT))"
_TIMEOUT_FLAG = f"--foreground|(?:-k ?|--kill-after=){_DURATION}|(?:-s ?|--signal=){_SIGNAL}"

# Variables that only change how output looks, each with the values that are known to do no more.
INERT_VARIABLES = re.compile(
    r"""(?:NO_COLOR|FORCE_COLOR|CLICOLOR|CLICOLOR_FORCE)=(?:[0-3]?|true|false)
      | (?:PYTHONUNBUFFERED|PYTHONDONTWRITEBYTECODE)=(?:[01]|true)
      | (?:PAGER|GIT_PAGER|GH_PAGER)=(?:cat)?
      | (?:LANG|LC_ALL)=(?:C|POSIX|(?:C|en_US)\.(?:UTF-8|utf8))
      | CARGO_TERM_COLOR=(?:never|always|auto)
      | COLUMNS=[0-9]{1,4}
      | TERM=dumb""",
    re.VERBOSE,
)
# With one of these set, a program's name or flags may no longer mean what the table says.
UNSETTLING_VARIABLES = re.compile(
    r"""(?:PATH|HOME|ENV|IFS|CDPATH|SHELL|POSIXLY_CORRECT
      | (?:LD|DYLD|GIT|GH|DOCKER|BASH|MISE|JUST|TASK)_\w*
      | \w*(?:OPT|FLAGS|CONFIG|FILE)\w*
    )\+?=""",
    re.IGNORECASE | re.VERBOSE,
)

PROGRAMS = (
    # Shells, and what changes one from within
    Program(
        names="sh bash zsh dash", hazards=_PRIVILEGED, wrappers=_LAUNCHES, traits=("shell", "interpreter")
    ),
    Program(
        names="ksh ash fish csh tcsh pwsh powershell",
        hazards=_PRIVILEGED,
        wrappers=_LAUNCHES,
        traits=("shell",),
    ),
    Program(names="cmd", hazards=_PRIVILEGED, wrappers=_LAUNCHES, traits=("shell", "ordinary word")),
    Program(
        names="source .",
        hazards=_PRIVILEGED,
        wrappers=_LAUNCHES,
        traits=("sets up", "moves", "ordinary word"),
    ),
    Program(names="eval", hazards=_PRIVILEGED, traits=("joins script", "moves", "ordinary word")),
    Program(names="exec", hazards=_PRIVILEGED, wrappers=_LAUNCHES, traits=("ordinary word",)),
    Program(names="trap invoke-expression iex", hazards=_PRIVILEGED, traits=("takes script",)),
    Program(names="export unset", sort="call", traits=("sets up",)),
    Program(
        names="""set shopt alias unalias hash enable declare typeset local readonly read mapfile readarray let
        getopts bind fc pushd popd cd chdir sl set-location push-location pop-location set-alias new-alias
        set-variable new-variable sal nal sv setopt unsetopt emulate autoload zmodload""",
        hazards=(Hazard(Refusal.CHANGES_SHELL),),
        traits=("ordinary word",),
    ),
    # Wrappers
    Program(
        names="timeout",
        wrappers=(
            Wrapper(
                "spelling",
                own=rf"(?:(?:{_TIMEOUT_FLAG}) )*{_DURATION} ",
                operands=1,
            ),
        ),
    ),
    Program(names="nice", wrappers=(Wrapper("spelling", own="(?:-n [0-9]+ )?"),)),
    Program(names="time", wrappers=(Wrapper("spelling", own="(?:-p )?", assigns=True),)),
    Program(names="env", wrappers=(Wrapper("spelling", assigns=True),), traits=("takes script",)),
    Program(names="command unbuffer chronic", wrappers=(Wrapper("spelling"),)),
    Program(names="stdbuf", wrappers=(Wrapper("spelling", own="(?:-[ioe] ?[L0] )+"),)),
    Program(names="caffeinate", wrappers=(Wrapper("spelling", own="(?:-[dimsu]+ )*"),)),
    Program(names="ionice", wrappers=(Wrapper("spelling", own="(?:-c ?[23] |-n ?[0-7] )*"),)),
    # rtk shortens the output of the programs named here. Some of its own verbs run their words.
    Program(
        names="rtk",
        wrappers=(
            Wrapper("spelling", own="proxy |(?=(?:git|gh|cargo|go|npm|npx|pnpm|pytest|ruff|mypy|tsc|ls) )"),
            Wrapper("launcher", "proxy, test, err, summary"),
        ),
    ),
    Program(names="nohup", wrappers=(Wrapper("runner"),)),
    Program(names="xvfb-run", wrappers=(Wrapper("runner", own="(?:-a )?"),)),
    Program(names="builtin noglob nocorrect setsid busybox xargs parallel strace ltrace", wrappers=_LAUNCHES),
    Program(names="watch", wrappers=_LAUNCHES, traits=("joins script",)),
    Program(names="script", traits=("takes script",)),
    Program(names="flock", wrappers=(Wrapper("launcher", operands=1),), traits=("takes script",)),
    Program(names="taskset chrt", wrappers=(Wrapper("launcher", operands=1),)),
    Program(names="direnv", wrappers=(Wrapper("launcher", "exec", operands=1),)),
    Program(names="chroot", hazards=_PRIVILEGED, wrappers=(Wrapper("launcher", operands=1),)),
    # These look at the machine, so they are not reading the project.
    Program(names="sleep", category="read-only", sort="call", operands=("count",)),
    Program(names="which", category="read-only", sort="call", flags=flags("-a")),
    Program(names="date", category="read-only", sort="call", flags=flags("-u")),
    Program(names="whoami nproc", category="read-only", sort="call"),
    Program(names="uname df id", category="read-only", sort="call", flags=flags("-a -h -m -r -s -u")),
    Program(names="ps pgrep lsof netstat uptime free type printenv", sort="call"),
    # Processes and privileges
    Program(names="kill", sort="call"),
    Program(
        names="pkill killall killall5 taskkill stop-process spps", hazards=(Hazard(Refusal.KILLS_BY_NAME),)
    ),
    Program(names="sudo doas", hazards=(Hazard(Refusal.ESCALATES),), wrappers=_LAUNCHES),
    Program(names="su", hazards=(Hazard(Refusal.ESCALATES),), traits=("takes script",)),
    Program(names="sudoedit pkexec run0 runas gsudo", hazards=(Hazard(Refusal.ESCALATES),)),
    Program(names="start-process", hazards=(*_PRIVILEGED, Hazard(Refusal.ESCALATES, flags="runas"))),
    Program(
        names="set-executionpolicy set-mppreference setenforce visudo bcdedit",
        hazards=(Hazard(Refusal.CHANGES_POLICY),),
    ),
    Program(names="csrutil", hazards=(Hazard(Refusal.CHANGES_POLICY, "disable"),)),
    Program(names="spctl", hazards=(Hazard(Refusal.CHANGES_POLICY, flags="--master-disable"),)),
    Program(names="service at", hazards=_PRIVILEGED, traits=("ordinary word",)),
    Program(
        names="""invoke-command icm saps import-module kubectl terraform tofu ansible ansible-playbook
        systemctl launchctl crontab psql mysql mariadb sqlite3 mongo mongosh redis-cli duckdb chown chgrp
        nsenter mount umount passwd useradd usermod iptables reboot shutdown set-acl restart-computer
        stop-computer""",
        hazards=_PRIVILEGED,
    ),
    Program(names="dd", hazards=(Hazard("disk"), Hazard(Refusal.DD))),
    Program(
        names="""mkfs mke2fs mkswap fdisk sfdisk parted wipefs diskutil diskpart format-volume clear-disk
        initialize-disk new-partition remove-partition resize-partition""",
        hazards=(Hazard("disk"),),
    ),
    Program(
        names="brew",
        category="unknown",
        operands=("target", "word"),
        hazards=(Hazard("network-exec", "install"),),
    ),
    Program(names="helm", category="unknown", operands=("target", "word")),
    # The network
    Program(
        names="curl",
        hazards=(Hazard("network-exec"),),
        traits=("sends", "writes"),
        fetch_flags=flags(
            "-s/--silent -S/--show-error -f/--fail -L/--location -i/--include -I/--head --compressed"
        )
        | flags("-m/--max-time --connect-timeout", takes="count")
        | flags("-H/--header", takes="header"),
    ),
    Program(names="wget", hazards=(Hazard("network-exec"),), traits=("sends", "writes")),
    Program(
        names="nc ncat iwr irm invoke-webrequest invoke-restmethod",
        hazards=(Hazard("network-exec"),),
        traits=("sends",),
    ),
    Program(names="ssh sftp", hazards=(Hazard("network-exec"),)),
    Program(names="scp", hazards=(Hazard("network-exec"),), traits=("writes", "copies")),
)
