"""Tool call -> signature, category, risk and static verdict."""

from .reader import Call, CallReader, Risk
from .redaction import redact

__all__ = ["Call", "CallReader", "Risk", "redact"]
