"""Habitus learns how an assistant's owner likes to be answered, and which tool calls they keep approving.

`open` runs it in your event loop, and `start` on a thread of its own. Both give an `App`, whose `user`
is the owner's handle. Only the names exported here, and those of `habitus.hosts`, `habitus.testing`
and `habitus.web`, are public.

Cancelling any call abandons only its reply: work that has started finishes, and the same id replays it.
"""

try:
    import fcntl as _fcntl  # noqa: F401
except ImportError:
    raise ImportError("Habitus does not support Windows: run it on Linux or macOS, or under WSL.") from None

from types import FunctionType as _Function

from habitus_actors.health import Health
from habitus_actors.storage.store import Diagnosis
from habitus_actors.storage.users import UserPage
from habitus_codecs.approvals import (
    ApprovalSettings,
    AuditRecord,
    By,
    Check,
    DayCount,
    LearnedEntry,
    PartCheck,
    Resolution,
)
from habitus_codecs.call import Assessment, Coverage, Effect, Risk
from habitus_codecs.config import (
    ApprovalConfig,
    Category,
    Config,
    PreferenceConfig,
    ReviewerConfig,
    Rule,
    Verdict,
)
from habitus_codecs.errors import Code, HabitusError
from habitus_codecs.identity import Cursor, Lineage, Scope
from habitus_codecs.memory import Memory, MemoryRecord, Proposal, ProposalResult
from habitus_codecs.reports import Event, Offer, Overlay, Preference, Recorded, Report, Status, Transition

from ._app import App
from ._approvals.handle import Approvals
from ._approvals.human import Decision, Prompt
from ._approvals.review import Assessor, Review, Reviewer, ReviewRequest
from ._background import Background, start
from ._gateway.policy import Access, Grant, Policy
from ._open import attach, open
from ._owner import Owner
from ._preferences.delivery import Delivered, DeliveryReceipt, Sink, SinkOwner
from ._preferences.host import Activation, Candidate, HostOperations, HostScope, OwnerFence
from ._preferences.memories import Memories
from ._preferences.observer import Observer
from ._preferences.tools import ModelTools, ToolSpec
from ._preferences.turn import Turn

__all__ = [
    "Access",
    "Activation",
    "App",
    "ApprovalConfig",
    "ApprovalSettings",
    "Approvals",
    "Assessment",
    "Assessor",
    "AuditRecord",
    "Background",
    "By",
    "Candidate",
    "Category",
    "Check",
    "Code",
    "Config",
    "Coverage",
    "Cursor",
    "DayCount",
    "Decision",
    "Delivered",
    "DeliveryReceipt",
    "Diagnosis",
    "Effect",
    "Event",
    "Grant",
    "HabitusError",
    "Health",
    "HostOperations",
    "HostScope",
    "LearnedEntry",
    "Lineage",
    "Memories",
    "Memory",
    "MemoryRecord",
    "ModelTools",
    "Observer",
    "Offer",
    "Overlay",
    "Owner",
    "OwnerFence",
    "PartCheck",
    "Policy",
    "Preference",
    "PreferenceConfig",
    "Prompt",
    "Proposal",
    "ProposalResult",
    "Recorded",
    "Report",
    "Resolution",
    "Review",
    "ReviewRequest",
    "Reviewer",
    "ReviewerConfig",
    "Risk",
    "Rule",
    "Scope",
    "Sink",
    "SinkOwner",
    "Status",
    "ToolSpec",
    "Transition",
    "Turn",
    "UserPage",
    "Verdict",
    "attach",
    "open",
    "start",
]

# So that a traceback, a repr or a pickle names the public module.
for _export in map(globals().get, __all__):
    if isinstance(_export, type | _Function):
        _export.__module__ = __name__
