"""`safe-agent scan`: the scanner on its own, for CI. It needs no model."""

from argparse import Namespace
from pathlib import Path

from safe_agent.core.storage import encode
from safe_agent.core.text import visible
from safe_agent.scanner.files import scan_paths


def run(arguments: Namespace) -> int:
    flagged = False
    for path, report in scan_paths([Path(name) for name in arguments.paths]):
        flagged = flagged or report.flagged
        name = bytes(path).decode(errors="replace")
        if arguments.json:
            print(encode({"path": name, "risk": report.risk, "findings": report.findings}).decode())
        else:
            found = "".join(f"  [line {f.line}, {f.category}: {f.excerpt}]" for f in report.findings[:3])
            print(visible(f"{report.risk:<10} {name}{found}").replace("\n", " "))
    return 3 if flagged else 0
