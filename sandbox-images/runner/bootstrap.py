"""A container's command: reads the runner package from standard input and starts its supervisor.

The package is a length, then NUL-separated module names and sources. A second length follows, with the bytecode
that an earlier container of this image compiled from them, if there was one.
"""

import marshal
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from types import CodeType, ModuleType


def read(count: int) -> bytes:
    data = b""
    while len(data) < count:
        data += os.read(0, count - len(data)) or sys.exit(75)
    return data


class Package:
    def __init__(self, parts: "list[bytes]", bytecode: bytes) -> None:
        self.bytecode: dict[str, bytes] = marshal.loads(bytecode) if bytecode else {}
        self.sources = {parts[at].decode(): parts[at + 1] for at in range(0, len(parts), 2)}

    def find_spec(self, name: str, path: object = None, target: object = None) -> "ModuleSpec | None":
        if name not in self.sources:
            return None
        # The same class as importlib.machinery's, without the cost of importing that.
        spec: ModuleSpec = sys.modules["_frozen_importlib"].ModuleSpec(name, self, is_package=self.is_package(name))
        return spec

    def create_module(self, spec: object) -> None:
        return None

    def exec_module(self, module: "ModuleType") -> None:
        code = self.get_code(module.__name__)
        module.__file__ = code.co_filename
        exec(code, module.__dict__)

    def get_code(self, name: str) -> "CodeType":
        if name not in self.bytecode:
            file = f"/.proctor/{name.replace('.', '/')}{'/__init__' * self.is_package(name)}.py"
            self.bytecode[name] = marshal.dumps(compile(self.sources[name], file, "exec"))
        code: CodeType = marshal.loads(self.bytecode[name])
        return code

    def is_package(self, name: str) -> bool:
        return any(other.startswith(name + ".") for other in self.sources)

    def compile_all(self) -> bytes:
        for name in self.sources:
            self.get_code(name)
        return marshal.dumps(self.bytecode)

    def get_source(self, name: str) -> str:
        return self.sources[name].decode()


sys.path[:] = [entry for entry in sys.path if entry]
sources, bytecode = (read(int.from_bytes(read(4), "big")) for _ in range(2))
package = Package(sources.split(b"\0"), bytecode)
sys.meta_path.insert(0, package)
__import__("proctor_runner.supervisor").supervisor.main(b"" if bytecode else package.compile_all())
