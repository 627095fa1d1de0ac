"""LangGraph's SQLite checkpointer, living inside the run file."""

import contextlib
import sqlite3
from collections.abc import Iterable, Iterator

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import CheckpointTuple
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.checkpoint.sqlite import SqliteSaver

from .runfile import RunFile, damaged


class RunFileSaver(SqliteSaver):
    def __init__(self, file: RunFile, state_types: Iterable[type]) -> None:
        """Only `state_types` are ever rebuilt from a checkpoint, so a run file cannot name code to run."""
        allowed = [(kind.__module__, kind.__name__) for kind in state_types]
        super().__init__(file.connection, serde=JsonPlusSerializer(allowed_msgpack_modules=allowed))
        self._file = file
        self.setup()

    def get_tuple(self, config: RunnableConfig) -> CheckpointTuple | None:
        try:
            return super().get_tuple(config)
        except (ValueError, NotImplementedError) as error:
            raise damaged(self._file.path, "the checkpoint of its unfinished tick cannot be read") from error

    def delete_all_threads(self) -> None:
        for (thread,) in self._file.rows("select distinct thread_id from checkpoints"):
            self.delete_thread(thread)

    @contextlib.contextmanager
    def cursor(self, transaction: bool = True) -> Iterator[sqlite3.Cursor]:
        # The stock cursor commits even after an error. On a full disk that could store half of a node's
        # writes, and a resume would take the node for finished.
        with self._file.transaction(), contextlib.closing(self.conn.cursor()) as cursor:
            yield cursor
