"""Writes the stock of bytecode that `runner/bootstrap.py` reads, in about the order that a trial imports it."""

import importlib
import sys
from pathlib import Path

STOCK = Path("/usr/local/share/proctor/bytecode")
USED = "json ctypes tempfile unittest datetime uuid decimal pytest doctest xml.etree.ElementTree difflib tomllib"
UNUSED = ("pygments", "email")
HEADER_BYTES = 16

for name in USED.split():
    importlib.import_module(name)
importlib.import_module("_pytest.config").get_config()
files = [getattr(module, "__cached__", None) for name, module in sys.modules.items() if not name.startswith(UNUSED)]
STOCK.parent.mkdir(parents=True)
STOCK.write_bytes(b"".join(Path(file).read_bytes()[HEADER_BYTES:] for file in files if file))
