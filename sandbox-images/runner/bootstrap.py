"""A container's command: reads the runner package from standard input and starts its supervisor.

The package is a length, then NUL-separated module names and sources. A second length follows, with the bytecode
of an earlier container of this image, if there was one: the package's, and that of the installed modules which it
preloaded. Finding and opening those takes a layered file system much longer.
"""

import marshal
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from types import CodeType, ModuleType

MOST_BYTECODE_BYTES = 15 << 20
# importlib's own classes, without the cost of importing it.
machinery = sys.modules["_frozen_importlib_external"]


def read(count: int) -> bytes:
    parts = []
    while count:
        parts.append(os.read(0, min(count, 1 << 16)) or sys.exit(75))
        count -= len(parts[-1])
    return b"".join(parts)


def installed_spec(name: str, path: str, bytecode: bytes) -> "ModuleSpec":
    """What the usual search would give, with a loader that skips the disk once."""
    loader = machinery.SourceFileLoader(name, path)

    def get_code(_: str) -> object:
        del loader.get_code
        return marshal.loads(bytecode)

    loader.get_code = get_code
    spec: ModuleSpec = machinery.spec_from_file_location(name, path, loader=loader)
    return spec


class Package:
    def __init__(self, parts: "list[bytes]", bytecode: bytes) -> None:
        self.is_first = not bytecode
        self.bytecode: dict[str, bytes]
        self.installed: dict[str, tuple[str, bytes]]
        self.bytecode, self.installed = marshal.loads(bytecode) if bytecode else ({}, {})
        self.sources = {parts[at].decode(): parts[at + 1] for at in range(0, len(parts), 2)}

    def find_spec(self, name: str, path: object = None, target: object = None) -> "ModuleSpec | None":
        if name not in self.sources:
            return installed_spec(name, *self.installed.pop(name)) if name in self.installed else None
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

    def end_preloading(self) -> bytes:
        """From here on a task's files may stand in for installed modules, so those are looked up as usual."""
        self.installed = {}
        if not self.is_first:
            return b""
        for name in self.sources:
            self.get_code(name)
        installed = {}
        for name, module in list(sys.modules.items()):
            loader = getattr(getattr(module, "__spec__", None), "loader", None)
            if loader and type(loader) is machinery.SourceFileLoader and loader.name == name:
                installed[name] = loader.path, marshal.dumps(loader.get_code(name))
        bytecode = marshal.dumps((self.bytecode, installed))
        return bytecode if len(bytecode) < MOST_BYTECODE_BYTES else marshal.dumps((self.bytecode, {}))

    def get_source(self, name: str) -> str:
        return self.sources[name].decode()


sys.path[:] = [entry for entry in sys.path if entry]
sources, bytecode = (read(int.from_bytes(read(4), "big")) for _ in range(2))
package = Package(sources.split(b"\0"), bytecode)
del sources, bytecode
sys.meta_path.insert(0, package)
__import__("proctor_runner.supervisor").supervisor.main(package.end_preloading)
