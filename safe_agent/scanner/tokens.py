"""Secrets that can be told by their form alone."""

import re
from collections.abc import Iterator
from functools import cache
from typing import Any

from safe_agent.scanner.matching import compile_pattern, compile_set
from safe_agent.scanner.values import is_stand_in

Found = tuple[int, int, str]  # start, end and label

# The group is the secret. Each starts at a word's edge, or after an escape such as `\n` or `%3D`.
_FORMATS = {
    "aws-key": r"((?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{16})\b",
    "aws-secret": r"(?i:aws_?secret_?(?:access_?)?key|secretaccesskey)[\"'\\ ]*[=:][\"'\\ ]*([\w/+]{40})",
    "github-token": r"(gh[pousr]_[A-Za-z0-9]{30,}|github_pat_\w{40,})",
    "gitlab-token": r"(gl(?:pat|rt|dt|ptt)-[\w-]{20,})",
    "api-key": (
        r"(sk-(?:ant|proj|svcacct|admin|or)-[\w-]{20,}|sk-[A-Za-z0-9]{32,}|"
        r"(?:gsk_|xai-|pplx-)[A-Za-z0-9]{40,})"
    ),
    "google-key": r"(AIza[\w-]{35}|ya29\.[\w-]{30,}|GOCSPX-[\w-]{24,})",
    "slack-token": r"((?:xox[abeprs]|xapp)-\d[A-Za-z0-9-]{15,})",
    "webhook": r"(?:hooks\.slack\.com/services|discord(?:app)?\.com/api/webhooks)/([\w/-]{30,})",
    "stripe-key": r"([sr]k_(?:live|test)_[A-Za-z0-9]{20,}|whsec_[A-Za-z0-9]{24,})",
    "registry-token": r"(npm_[A-Za-z0-9]{36,}|pypi-Ag[\w-]{50,}|hf_[A-Za-z0-9]{34,}|dckr_pat_[\w-]{24,})",
    "service-token": (
        r"(SG\.[\w-]{20,}\.[\w-]{40,}|"
        r"(?:do[opr]_v1_|shp(?:at|ss)_|dapi)[a-f0-9]{32,}|hvs\.[\w-]{24,})"
    ),
    "azure-key": r"(?:Account|SharedAccess)Key=([A-Za-z0-9+/]{40,}={0,2})",
    "age-key": r"(AGE-SECRET-KEY-1[A-Z0-9]{50,})",
    "jwt": r"(eyJ[\w-]{10,}\.eyJ[\w-]{10,}\.[\w-]{16,})",
    "authorization": r"(?i:authorization[\"']?: ?[\"']?(?:bearer|basic|token)) ([\w.~+/-]{20,}=*)",
    "password": r"[a-z][a-z0-9+]*://[\w.%+-]*:([^\s/@\[\]\"'\\`]{6,})@[\w\[]",
}
_EDGE = r"(?:\b|\\[nrt]|%[0-9A-F]{2}|\[[0-9;]*m)"
_KEY_MARKER = re.compile(rb"-----(BEGIN|END) [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----")
_KEY_LINE = re.compile(rb"\\[nr]|([A-Za-z0-9+/]+=*)")
_FULL_LINE, _WIDEST_GAP = 40, 200  # the gap is for headers, and for the file names that grep puts in front


def find_tokens(data: bytes) -> Iterator[Found]:
    for number in _matcher().Match(data) or ():
        label, finder = _finder(number)
        for match in finder.finditer(data):
            if not is_stand_in(match[1].decode(errors="replace")):
                yield match.start(1), match.end(1), label
    if b"PRIVATE KEY" in data:
        yield from ((start, end, "private-key") for start, end in _key_lines(data))


def _key_lines(data: bytes) -> Iterator[tuple[int, int]]:
    """The lines after a BEGIN and those before an END, since `head` and `tail` show only one of the two."""
    markers = list(_KEY_MARKER.finditer(data))
    edges = [0, *(edge for marker in markers for edge in marker.span()), len(data)]
    for number, marker in enumerate(markers):
        opens = marker[1] == b"BEGIN"
        start, end = edges[2 * (number + opens)], edges[2 * (number + opens) + 1]
        runs = [run.span(1) for run in _KEY_LINE.finditer(data, start, end) if run[1]]
        yield from _adjoining(data, runs if opens else runs[::-1], start if opens else end)


def _adjoining(data: bytes, runs: list[tuple[int, int]], edge: int) -> Iterator[tuple[int, int]]:
    """The full lines that follow each other from `edge`, and a short line that lies right beside them."""
    for start, end in runs:
        gap = data[edge:start] if start >= edge else data[end:edge]
        if len(gap) > _WIDEST_GAP:
            return
        alone = re.fullmatch(rb"(?:\s|\\[nr])+", gap) and data[end : end + 1] in b"\r\n\\"
        if end - start >= _FULL_LINE or (alone and not data[start:end].islower()):
            yield start, end
            edge = end if start >= edge else start


@cache
def _matcher() -> Any:
    return compile_set(_EDGE + pattern for pattern in _FORMATS.values())


@cache
def _finder(number: int) -> tuple[str, Any]:
    label, pattern = list(_FORMATS.items())[number]
    return label, compile_pattern(_EDGE + pattern)
