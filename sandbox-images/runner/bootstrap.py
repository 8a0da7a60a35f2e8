"""A container's command: reads the runner package from standard input and starts its supervisor.

The package is a length, then NUL-separated module names and sources. A module is compiled only when imported.
"""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from types import ModuleType


def read(count: int) -> bytes:
    data = b""
    while len(data) < count:
        data += os.read(0, count - len(data)) or sys.exit(75)
    return data


class Package:
    def __init__(self, parts: "list[bytes]") -> None:
        self.sources = {parts[at].decode(): parts[at + 1] for at in range(0, len(parts), 2)}

    def find_spec(self, name: str, path: object = None, target: object = None) -> "ModuleSpec | None":
        if name not in self.sources:
            return None
        is_package = any(other.startswith(name + ".") for other in self.sources)
        # The same class as importlib.machinery's, without the cost of importing that.
        spec: ModuleSpec = sys.modules["_frozen_importlib"].ModuleSpec(name, self, is_package=is_package)
        return spec

    def create_module(self, spec: object) -> None:
        return None

    def exec_module(self, module: "ModuleType") -> None:
        name = module.__name__
        module.__file__ = f"/.proctor/{name.replace('.', '/')}{'/__init__' * hasattr(module, '__path__')}.py"
        exec(compile(self.sources[name], module.__file__, "exec"), module.__dict__)

    def get_source(self, name: str) -> str:
        return self.sources[name].decode()


sys.path[:] = [entry for entry in sys.path if entry]
sys.meta_path.insert(0, Package(read(int.from_bytes(read(4), "big")).split(b"\0")))
__import__("proctor_runner.supervisor").supervisor.main()
