"""The ledger actor of one signature. It caches nothing, so a revoke anywhere is seen at once."""

from habitus_codecs.approvals import Judge, Resolve, Revoke
from habitus_codecs.config import ApprovalConfig

from ..storage.ledger import Judging, Resolving, Revoking
from ..storage.writer import Writer

Message = Judge | Resolve | Revoke


class LedgerActor:
    def __init__(self, config: ApprovalConfig, writer: Writer) -> None:
        self._config, self._writer = config, writer

    async def __call__(self, message: Message) -> object:
        if isinstance(message, Judge):
            return await self._writer.ask(Judging(self._config, message))
        if isinstance(message, Resolve):
            return await self._writer.ask(Resolving(self._config, message))
        await self._writer.ask(Revoking(message))
        return None
