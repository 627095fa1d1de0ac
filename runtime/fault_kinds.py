"""The faults that any workflow can be given."""

import os
import signal
import sqlite3
import threading
from collections.abc import Callable
from typing import Annotated, Any, ClassVar, Literal

from langchain_core.messages import AIMessage
from pydantic import BeforeValidator, Field

from ..checkpoints.errors import TransientError
from ..checkpoints.runfile import RunFile
from .approvals import Approver
from .faults import Fault, fault_kind
from .models.endpoint import Endpoint, Prompt
from .models.scripted import Reply, ScriptedServer
from .models.settings import ModelSettings

Send = Callable[[Prompt], AIMessage]


@fault_kind("kill")
class Kill(Fault):
    """SIGKILL of the whole process."""

    at: str = Field("", description="A node, at the end of its work, or another fault point.")

    def strike(self, file: RunFile, passing: Any) -> None:
        os.kill(os.getpid(), getattr(signal, "SIGKILL", signal.SIGTERM))


@fault_kind("crash")
class Crash(Fault):
    """An exception in a node, when its work is done."""

    at: str = Field("", description="A node. The workflow has a usual one.")
    remedy: ClassVar[str] = "retry"

    def strike(self, file: RunFile, passing: Any) -> None:
        raise TransientError(f"an injected crash in {self.at}")


@fault_kind("delay")
class Delay(Fault):
    """The service behind a tool answers nobody for a while."""

    at: str = Field("", description="A tool. The workflow has a usual one.")
    seconds: float = Field(0.3, ge=0.2, le=60, description="For how long.")
    remedy: ClassVar[str] = "retry"

    def strike(self, file: RunFile, passing: threading.Event) -> threading.Event:
        passing.clear()
        _later(self.seconds, passing.set)
        return passing


@fault_kind("pause")
class Pause(Fault):
    """Nobody answers the next question, whatever the policy, so the process exits while it waits."""

    at: Literal["question"] = "question"

    def strike(self, file: RunFile, passing: Approver) -> Approver:
        return lambda question: None


@fault_kind("endpoint")
class BadEndpoint(Fault):
    """One attempt at a model call goes, over HTTP, to a server on loopback that fails it."""

    at: Literal["request"] = "request"
    error: Annotated[Literal["429", "500", "hang", "cut", "garbage"], BeforeValidator(str)] = Field(
        "500", description="How it fails."
    )
    seconds: float = Field(0.3, gt=0, le=60, description="Its Retry-After, or the timeout that ends its hang.")
    remedy: ClassVar[str] = "retry"

    def strike(self, file: RunFile, passing: Send) -> Send:
        reply = {
            "429": Reply(status=429, text="an injected fault", headers={"Retry-After": str(self.seconds)}),
            "500": Reply(status=500, text="an injected fault"),
            "hang": Reply(delay=3_600),
            "cut": Reply(text="an injected fault", cut=True),
            "garbage": Reply(raw=b"<html>an injected fault"),
        }[self.error]

        def send(prompt: Prompt) -> AIMessage:
            with ScriptedServer(lambda request: reply) as server:
                timeout = self.seconds if self.error == "hang" else 60
                settings = ModelSettings(name="faulty", base_url=server.url, api_key_env="NO_KEY", timeout=timeout)
                return Endpoint(settings).send(prompt)

        return send


@fault_kind("lock")
class Lock(Fault):
    """Another connection holds the run file's write lock."""

    at: str = Field("", description="A node. The workflow has a usual one.")
    seconds: float = Field(0.5, ge=0.2, le=600, description="For how long.")
    remedy: ClassVar[str] = "wait"

    def strike(self, file: RunFile, passing: Any) -> Any:
        other = sqlite3.connect(file.path, timeout=600, check_same_thread=False)
        other.execute("begin immediate")
        _later(self.seconds, other.close)
        return passing


@fault_kind("disk_full")
class DiskFull(Fault):
    """The system refuses every write to a file by this process, until the run has stopped."""

    at: str = Field("", description="A node. The workflow has a usual one.")

    def strike(self, file: RunFile, passing: Any) -> Any:
        import resource

        limits = resource.getrlimit(resource.RLIMIT_FSIZE)
        file.on_close.callback(resource.setrlimit, resource.RLIMIT_FSIZE, limits)
        resource.setrlimit(resource.RLIMIT_FSIZE, (0, limits[1]))
        return passing


def _later(seconds: float, action: Callable[[], None]) -> None:
    timer = threading.Timer(seconds, action)
    timer.daemon = True
    timer.start()
