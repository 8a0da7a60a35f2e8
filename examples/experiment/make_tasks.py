"""Writes twelve `answer` tasks into the given folder. Each asks for the total of a column of amounts."""

import json
import sys
from pathlib import Path

# The notation, the amounts as written, and their total.
LEDGERS: list[tuple[str, list[str], float]] = [
    ("plain", ["12.50", "7.25", "80"], 99.75),
    ("plain", ["100", "-40", "2.5"], 62.5),
    ("plain", ["0.10", "0.20", "0.30"], 0.6),
    ("plain", ["999", "1"], 1000),
    ("plain", ["-15", "-5.5"], -20.5),
    ("plain", ["42", "0", "8"], 50),
    ("accounting", ["1,200.00", "300"], 1500),
    ("accounting", ["500", "(125.50)"], 374.5),
    ("accounting", ["$19.99", "$0.01"], 20),
    ("accounting", ["(2,000)", "750"], -1250),
    ("accounting", ["$1,000,000", "($1)"], 999999),
    ("accounting", ["80", "30 CR"], 50),
]


def main(root: Path) -> None:
    for number, (notation, amounts, total) in enumerate(LEDGERS, start=1):
        name = f"total-{number:02}"
        files = {
            "task.toml": f'id = "{name}"\nverifier = "answer"\n\n[labels]\nnotation = "{notation}"\n\n'
            '[answer]\nmatch = "numeric"\ntolerance = 0.001\n',
            "prompt.md": "Give the `total` of these debits, less any credits.\n\n"
            + "".join(f"- {amount}\n" for amount in amounts),
            "hidden/key.json": json.dumps({"total": total}),
        }
        for path, text in files.items():
            file = root / name / path
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(text)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit("usage: make_tasks.py FOLDER")
    main(Path(sys.argv[1]))
