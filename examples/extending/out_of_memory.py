from tickgraph.extend import Fault, RunFile, fault_kind


@fault_kind("out_of_memory")
class OutOfMemory(Fault):
    at: str = "risk_gate"

    def strike(self, file: RunFile, passing: object) -> object:
        raise MemoryError("injected")
