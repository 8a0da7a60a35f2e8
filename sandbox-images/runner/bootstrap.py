"""A container's command: reads the runner package from standard input and starts its supervisor.

The package is a length, then NUL-separated module names and sources. A second length follows, with what an earlier
container of this image compiled while it got ready, if there was one: an index, then the bytecode that it points into.
"""

import gc
import io
import marshal
import os
import select
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from types import CodeType, ModuleType
    from typing import BinaryIO, Iterator

MAX_BYTECODE_BYTES = 14 << 20
# A pod starts before its worker attaches. If that worker dies first, nothing will ever close this input.
MAX_SILENCE_SECONDS = 120
# importlib's own classes, without the cost of importing it.
machinery = sys.modules["_frozen_importlib_external"]


def read(count: int) -> "Iterator[bytes]":
    while count:
        is_readable = select.select([0], [], [], MAX_SILENCE_SECONDS)[0]
        part = (is_readable and os.read(0, min(count, 1 << 16))) or sys.exit(75)
        count -= len(part)
        yield part


def receive() -> "Iterator[bytes]":
    return read(int.from_bytes(b"".join(read(4)), "big"))


def receive_compiled() -> "BinaryIO":
    """Megabytes are cheaper to hold in a file than in pages of this process, each of which would fault."""
    file = open(os.memfd_create("compiled"), "w+b") if hasattr(os, "memfd_create") else io.BytesIO()  # noqa: SIM115
    file.writelines(receive())
    file.seek(0)
    return file


class Package:
    """Finds the runner's modules, and until `end_preloading` the installed ones that an earlier container imported.

    Searching a layered file system for those takes longer than receiving them.
    """

    def __init__(self, parts: "list[bytes]", compiled: "BinaryIO") -> None:
        self.sources = {parts[at].decode(): parts[at + 1] for at in range(0, len(parts), 2)}
        self.packages = {name.rpartition(".")[0] for name in self.sources}
        head = compiled.read(int.from_bytes(compiled.read(4), "big"))
        # Each module's path, where its bytecode starts and how long it is.
        self.index: dict[str, tuple[str, int, int]] = marshal.loads(head) if head else {}
        self.compiled, self.start = compiled, compiled.tell()
        self.kept: dict[str, bytes] = {}

    def find_spec(self, name: str, path: object = None, target: object = None) -> "ModuleSpec | None":
        spec: ModuleSpec | None = None
        if name in self.sources:
            spec = sys.modules["_frozen_importlib"].ModuleSpec(name, self, is_package=self.is_package(name))
        elif name in self.index:
            file = self.index[name][0]
            spec = machinery.spec_from_file_location(name, file, loader=self.installed_loader(name, file))
        return spec

    def installed_loader(self, name: str, file: str) -> object:
        """The usual loader, which skips the disk once."""
        loader = machinery.SourceFileLoader(name, file)

        def get_code(_: str) -> object:
            del loader.get_code
            return self.get_code(name) if name in self.index else loader.get_code(name)

        loader.get_code = get_code
        return loader

    def create_module(self, spec: object) -> None:
        return None

    def exec_module(self, module: "ModuleType") -> None:
        code = self.get_code(module.__name__)
        module.__file__ = code.co_filename
        exec(code, module.__dict__)

    def get_code(self, name: str) -> "CodeType":
        if name not in self.index and name not in self.kept:
            file = f"/.proctor/{name.replace('.', '/')}{'/__init__' * self.is_package(name)}.py"
            self.kept[name] = marshal.dumps(compile(self.sources[name], file, "exec"))
        code: CodeType = marshal.loads(self.kept.get(name) or self.bytecode(name))
        return code

    def bytecode(self, name: str) -> bytes:
        _, start, length = self.index[name]
        self.compiled.seek(self.start + start)
        return self.compiled.read(length)

    def is_package(self, name: str) -> bool:
        return name in self.packages

    def get_source(self, name: str) -> str:
        return self.sources[name].decode()

    def end_preloading(self) -> bytes:
        """Gives what later containers can reuse, if this is the first. From here on, a task's files may be imported."""
        packed = b"" if self.index else self.pack()
        self.index = {}
        self.compiled.close()
        return packed

    def pack(self) -> bytes:
        modules = [(name, "", self.get_code(name)) for name in self.sources if name in sys.modules]
        for name, module in list(sys.modules.items()):
            loader = getattr(getattr(module, "__spec__", None), "loader", None)
            if loader and type(loader) is machinery.SourceFileLoader and loader.name == name:
                modules.append((name, loader.path, loader.get_code(name)))
        index, parts, size = {}, [], 0
        for name, file, code in modules:
            part = marshal.dumps(code)
            if size + len(part) < MAX_BYTECODE_BYTES:
                parts.append(part)
                index[name] = file, size, len(part)
                size += len(part)
        head = marshal.dumps(index)
        return b"".join([len(head).to_bytes(4, "big"), head, *parts])


# Imports make next to no garbage. The supervisor turns collection on again.
gc.disable()
sys.path[:] = [entry for entry in sys.path if entry]
package = Package(b"".join(receive()).split(b"\0"), receive_compiled())
sys.meta_path.insert(0, package)
__import__("proctor_runner.supervisor.main").supervisor.main.main(package.end_preloading)
