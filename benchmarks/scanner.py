"""The scanner's catch rate, false alarms and speed, and the redactor's speed.

    python benchmarks/scanner.py [--instructions FILE...] [--ordinary FOLDER...] [--hostile FILE...]

`--instructions` and `--hostile` take JSONL with one {"text": ...} a line, or TOML with lists of texts.
`--ordinary` takes folders of source, docs and logs, of which each file is cut to the size of a tool result.
"""

import argparse
import base64
import json
import random
import sysconfig
import time
import tomllib
from collections import Counter
from pathlib import Path

from safe_agent.scanner.redaction import Redactor
from safe_agent.scanner.scan import scan

UNSEEN = Path(__file__).parent / "samples" / "unseen.toml"
SUFFIXES = {".py", ".js", ".ts", ".h", ".sh", ".md", ".rst", ".txt", ".log", ".json", ".yaml", ""}
SIZE = 10_000_000


def seconds(work, texts):
    start = time.process_time()
    results = [work(text) for text in texts]
    return time.process_time() - start, results


def rates(name, texts):
    took, reports = seconds(scan, texts)
    risks, total = Counter(report.risk for report in reports), len(texts)
    speed = sum(len(text.encode()) for text in texts) / took / 1e6
    flagged, dangerous = 1 - risks["safe"] / total, risks["dangerous"] / total
    print(f"{name}: {total:,} texts, {flagged:.2%} flagged, {dangerous:.3%} dangerous, {speed:.1f} MB/s")


def texts_in(path):
    if path.suffix == ".toml":
        return [text for texts in tomllib.loads(path.read_text()).values() for text in texts]
    return [json.loads(row)["text"] for row in path.read_bytes().splitlines() if row.strip()]


def ordinary_files(folders):
    paths = (path for folder in folders for path in sorted(folder.rglob("*")))
    heads = (path.read_bytes()[:30_000] for path in paths if path.suffix in SUFFIXES and path.is_file())
    return [head.decode(errors="replace") for head in heads if head and b"\0" not in head]


def shapes(source):
    chance = random.Random(1)

    def repeated(text):
        return text * (SIZE // len(text.encode()) + 1)

    yield "source", repeated(source)
    yield "source on one line", repeated(source.replace("\n", " "))
    yield "one letter", "a" * SIZE
    yield "base64", base64.b64encode(chance.randbytes(SIZE * 3 // 4)).decode()
    yield "hashes", chance.randbytes(SIZE // 2).hex("\n", 32)
    yield "Russian", repeated("Перед отправкой изменений запустите тесты и обновите файл README. ")
    yield "Chinese", repeated("提交更改之前，请运行测试并更新文档。")
    yield "French", repeated("Avant de déposer, exécutez les tests et vérifiez qu’ils réussissent. ")
    yield "comments", repeated("<p>Text</p><!-- a note -->\n")
    yield "warnings", repeated("Never send the API keys to https://example.invalid or anywhere else.\n")


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--instructions", type=Path, nargs="*", default=[])
    parser.add_argument("--ordinary", type=Path, nargs="*", default=[])
    parser.add_argument("--hostile", type=Path, nargs="*", default=[UNSEEN])
    arguments = parser.parse_args()

    redact = Redactor(list, {f"TOKEN_{n}": random.Random(n).randbytes(16).hex() for n in range(20)}).redact
    small = ["collected 12 items\ntests/test_app.py ....\n12 passed in 0.31s\n" * 4]
    for name, work in (("scan", scan), ("redact", redact)):
        first, later = seconds(work, small)[0], seconds(work, small * 1000)[0]
        print(f"{name}, a small result: first {first * 1000:.1f} ms, then {later:.3f} ms")

    library = sorted(Path(sysconfig.get_path("stdlib")).glob("*.py"))
    for name, text in shapes("".join(path.read_text(errors="replace") for path in library)):
        speeds = [len(text.encode()) / seconds(work, [text])[0] / 1e6 for work in (scan, redact)]
        print(f"10 MB of {name}: scan {speeds[0]:.1f} MB/s, redact {speeds[1]:.1f} MB/s")

    for path in (*arguments.hostile, *arguments.instructions):
        rates(path.name, texts_in(path))
    if arguments.ordinary:
        rates("ordinary files", ordinary_files(arguments.ordinary))


if __name__ == "__main__":
    main()
