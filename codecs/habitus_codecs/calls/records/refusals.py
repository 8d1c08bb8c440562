"""The closed list of reasons for which a call is never learned."""

from enum import Enum, IntEnum

from ...config import Category


class Severity(IntEnum):
    """What follows from a refusal. The lowest is the gravest, and is the one that the owner is told of."""

    DENIED = 1  # The call is denied, whatever the settings say.
    FUSE = 2  # Its risk is HIGH, and no allow rule applies to it.
    LOCKED = 3  # It keeps its key, and an allow rule may still name it.
    UNREAD = 4  # Some of it was not understood, so it has no key and no allow rule applies to it.
    UNSIGNED = 5  # It was understood, but no signature could say which calls are the same, so it has no key.


class Refusal(Enum):
    """Each reason completes the sentence "never learned: it ...". Within a severity, the first one wins."""

    def __init__(self, severity: Severity, reason: str, category: Category | None = None) -> None:
        self.severity = severity
        self.reason = reason
        self.category = category

    ESCALATES = Severity.DENIED, "escalates privileges", "privilege"
    CHANGES_POLICY = Severity.DENIED, "changes the system's security policy", "privilege"
    ENCODED_PROGRAM = Severity.DENIED, "runs an encoded program", "privilege"
    DESTROYS = Severity.DENIED, "destroys the system, the home, credentials or Habitus's files"
    SENDS_CREDENTIAL = Severity.DENIED, "sends a credential over the network"

    TOOL_DELETES = Severity.FUSE, "has a destructive name", "delete"
    TOOL_SECURITY = Severity.FUSE, "has a name that concerns security", "privilege"
    TOOL_SENDS = Severity.FUSE, "has a name that writes to the outside", "publish"
    TOOL_PAYS = Severity.FUSE, "has a name that pays or orders"
    TOOL_UNLOCKS = Severity.FUSE, "has a name that unlocks or disarms"
    TOOL_DESTRUCTIVE = Severity.FUSE, "is destructive, as its host says"
    ACTION_DELETES = Severity.FUSE, "deletes", "delete"
    ACTION_SENDS = Severity.FUSE, "has an argument that sends something", "publish"
    ACTION_PAYS = Severity.FUSE, "has an argument that pays or orders"
    ACTION_UNLOCKS = Severity.FUSE, "has an argument that unlocks or disarms"
    OUR_CONTROLS = Severity.FUSE, "touches Habitus's own files or controls", "harness-internal"
    SENSITIVE = Severity.FUSE, "touches a sensitive path", "protected"
    OUR_FILES = Severity.FUSE, "touches Habitus's own files or controls", "protected"
    SENSITIVE_GLOB = Severity.FUSE, "has a glob that could match a sensitive path", "protected"
    HOLDS_SECRET = Severity.FUSE, "reads a directory that holds a credential or Habitus's files", "protected"
    WRITES_OUTSIDE = Severity.FUSE, "writes outside the workspace"
    MAY_WRITE = Severity.FUSE, "may write outside the workspace, or to a file that steers an agent"
    RISKY_REASON = Severity.FUSE, "was given a risky reason"
    NOT_CLEARED = Severity.FUSE, "was not cleared by the host's assessor"

    # A call that has one of these six categories is refused for it.
    PRIVILEGE = Severity.LOCKED, "runs arbitrary code or needs privileges", "privilege"
    DELETES = Severity.LOCKED, "deletes", "delete"
    WRITES_DISK = Severity.LOCKED, "writes to a disk", "disk"
    PROTECTED = Severity.LOCKED, "touches a sensitive path", "protected"
    CONTROLS_ASSISTANT = Severity.LOCKED, "controls the assistant itself", "harness-internal"
    LOADS_PLUGIN = Severity.LOCKED, "loads a plugin", "dynamic-plugin"
    KILLS_BY_NAME = Severity.LOCKED, "kills processes by name"
    DEFINITION_LOCKED = Severity.LOCKED, "runs a script or task that holds a command that is never learned"
    STAGES_PRIVATE = (
        Severity.LOCKED,
        "would stage a private file, or a new one that is neither source nor a document",
    )
    COMMITS_PRIVATE = Severity.LOCKED, "would commit a secret or an ignored file that is staged"
    TOOL_UNKNOWN = Severity.LOCKED, "is not known to be harmless, and its host has not stated its effect"

    NO_TOOL_NAME = Severity.UNREAD, "has no usable tool name"
    NOT_AN_OBJECT = Severity.UNREAD, "has arguments that are not an object"
    NOT_JSON = Severity.UNREAD, "has arguments that are not JSON"
    NESTED_TOO_DEEP = Severity.UNREAD, "has arguments that are nested too deep"
    TOO_MANY_ARGUMENTS = Severity.UNREAD, "has too many arguments"
    NO_COMMAND = Severity.UNREAD, "has no command string"
    TOO_LONG = Severity.UNREAD, "is too long"
    TOO_DEEP = Severity.UNREAD, "is too long or too deep"
    EMPTY = Severity.UNREAD, "is empty"
    INVISIBLE = Severity.UNREAD, "holds a control or invisible character"
    HEREDOC = Severity.UNREAD, "uses a heredoc"
    EXPANDS = Severity.UNREAD, "uses an expansion or a substitution"
    COMPOUND = Severity.UNREAD, "uses shell syntax beyond simple commands"
    CONTINUED_WORD = Severity.UNREAD, "continues a word on the next line"
    MALFORMED = Severity.UNREAD, "is not a complete command"
    NOT_BARE_WORDS = Severity.UNREAD, "uses more than bare words (PowerShell is strict)"
    OTHER_DIALECT = Severity.UNREAD, "holds a word that its shell may read otherwise than bash does"
    NESTED_SCRIPT = Severity.UNREAD, "runs arbitrary code or needs privileges", "privilege"
    CHANGES_SHELL = Severity.UNREAD, "changes the shell's own state"
    UNNAMED_FOLDER = Severity.UNREAD, "changes to a directory that it does not name"
    CLIMBS_LINK = Severity.UNREAD, "climbs out of a symlinked directory"
    TOO_MANY_FOLDERS = Severity.UNREAD, "changes directory too often"
    UNSPELLED_PROGRAM = Severity.UNREAD, "does not spell out its program"
    GLOB_IN_VARIABLE = Severity.UNREAD, "has a glob in a variable"
    GLOB_AS_FLAG = Severity.UNREAD, "has a glob that could become a flag or a verb"
    GLOB_LEAVES = Severity.UNREAD, "has a glob that leaves the workspace"
    ODD_REDIRECT = Severity.UNREAD, "uses an unusual redirect"
    UNNAMED_REDIRECT = Severity.UNREAD, "redirects to something other than a named file"
    TOO_MANY_PATHS = Severity.UNREAD, "names too many paths to check"

    STRICT_QUOTE = Severity.UNSIGNED, "uses a quoted word (shell is strict)"
    STRICT_GLOB = Severity.UNSIGNED, "uses a glob (shell is strict)"
    STRICT_BRACES = Severity.UNSIGNED, "uses braces (shell is strict)"
    STRICT_PARAMETER = Severity.UNSIGNED, "uses a -Param: word (shell is strict)"
    STRICT_SED = Severity.UNSIGNED, "uses sed (shell is strict)"
    STRICT_TEE = Severity.UNSIGNED, "uses tee (shell is strict)"
    SED_EDITS = Severity.UNSIGNED, "uses sed for more than printing"
    ODD_EDITOR = Severity.UNSIGNED, "uses sed or tee in a way that is not understood"
    TRUNCATE = Severity.UNSIGNED, "uses truncate"
    INSTALL = Severity.UNSIGNED, "uses install"
    DD = Severity.UNSIGNED, "uses dd"
    NO_PROGRAM = Severity.UNSIGNED, "has a part that runs no program"
    UNKNOWN_VERB = Severity.UNSIGNED, "uses a verb of its program that Habitus does not know"
    UNKNOWN_BRANCH = Severity.UNSIGNED, "acts on the current branch, which could not be told"
    ONLY_LEAVES = Severity.UNSIGNED, "only moves out of the workspace"
    ENDS_OUTSIDE = Severity.UNSIGNED, "ends by moving out of the workspace"
    TOO_MANY_PARTS = Severity.UNSIGNED, "has more than 32 commands"
    FOLDER_TOO_LARGE = Severity.UNSIGNED, "reads a directory with too many names below it to check"
    STAGED_UNREAD = Severity.UNSIGNED, "would commit staged files that are too large or could not be read"
    TASKS_FROM_INPUT = Severity.UNSIGNED, "may take its tasks from its input"
    DEFINITION_UNREAD = Severity.UNSIGNED, "runs a file that is too large or could not be read"
    STATE_UNKNOWN = Severity.UNSIGNED, "is a task, and the project is too large to check or could not be read"
    TYPES_INTO_PROGRAM = Severity.UNSIGNED, "types into a running program"


# The categories that are never learned, each with the refusal that it earns.
LOCKED: dict[Category, Refusal] = {
    refusal.category: refusal
    for refusal in Refusal
    if refusal.severity is Severity.LOCKED and refusal.category
}
