"""LangGraph's SQLite checkpointer, living inside the run file."""

import contextlib
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import CheckpointTuple
from langgraph.checkpoint.serde.base import SerializerProtocol
from langgraph.checkpoint.sqlite import SqliteSaver

from .runfile import RunFile, damaged


class RunFileSaver(SqliteSaver):
    """It shares the run file's connection, so a tick's commit and the end of its thread are one transaction."""

    def __init__(
        self, file: RunFile, serializer: SerializerProtocol | None = None, redact: Callable[[str], str] = str
    ) -> None:
        super().__init__(file.connection, serde=serializer)
        self._file, self._redact = file, redact
        self.setup()

    def get_tuple(self, config: RunnableConfig) -> CheckpointTuple | None:
        try:
            return super().get_tuple(config)
        except (ValueError, NotImplementedError) as error:
            raise damaged(self._file.path, "the checkpoint of its unfinished tick cannot be read") from error

    def put_writes(
        self, config: RunnableConfig, writes: Sequence[tuple[str, Any]], task_id: str, task_path: str = ""
    ) -> None:
        """LangGraph stores a node's exception as text, which may quote a key."""
        safe = [
            (key, self._redact(repr(value)) if isinstance(value, BaseException) else value) for key, value in writes
        ]
        super().put_writes(config, safe, task_id, task_path)

    def delete_all_threads(self) -> None:
        """Drop the checkpoints of any unfinished tick."""
        for (thread,) in self._file.rows("select distinct thread_id from checkpoints"):
            self.delete_thread(thread)

    @contextlib.contextmanager
    def cursor(self, transaction: bool = True) -> Iterator[sqlite3.Cursor]:
        # The stock cursor commits even after an error. On a full disk that could store half of a node's
        # writes, and a resume would take the node for finished.
        with self._file.transaction(), contextlib.closing(self.conn.cursor()) as cursor:
            yield cursor

    # An async graph uses these. A local write is over too soon to be worth a thread.

    async def aget_tuple(self, config: RunnableConfig) -> CheckpointTuple | None:
        return self.get_tuple(config)

    async def aput(self, *arguments: Any, **keywords: Any) -> RunnableConfig:
        return self.put(*arguments, **keywords)

    async def aput_writes(
        self, config: RunnableConfig, writes: Sequence[tuple[str, Any]], task_id: str, task_path: str = ""
    ) -> None:
        self.put_writes(config, writes, task_id, task_path)  # LangGraph passes the path only if the signature names it
