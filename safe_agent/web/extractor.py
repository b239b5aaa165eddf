"""A program that turns pages into their main text. It imports nothing of ours, so that it starts quickly.

Standard input is a socket that brings one more socket for each page, which a fork then serves.
It reads "html" or "text", a space and the declared charset on one line, then the page.
It writes the title on one line, then the text, then a NUL.
"""

import os
import re
import resource
import signal
import socket
import sys

from resiliparse.extract.html2text import extract_plain_text
from resiliparse.parse.encoding import bytes_to_str, detect_encoding, map_encoding_to_html5
from resiliparse.parse.html import HTMLTree

_MEMORY = 1 << 30
_FENCE = "\ufdd0"  # a noncharacter, which stands for ``` until the text is out
_SMALLEST_MAIN_SHARE = 0.1
_NOT_CONTENT = ["nav", "[hidden]", "[style*='display:none' i]", "[style*='display: none' i]"]


def main_text(html: str) -> tuple[str, str]:
    """The title and the text. The library's guess can drop lists and code, so a `<main>` comes first."""
    tree = HTMLTree.parse(_mark_structure(html))
    if tree.body is None:
        return tree.title or "", ""
    whole = _all_text(tree)
    if declared := tree.body.query_selector_all("main, [role=main]"):
        text = _all_text(HTMLTree.parse(max((element.html for element in declared), key=len)))
    else:
        text = extract_plain_text(tree, main_content=True, comments=True)
    lost_code = not declared and text.count(_FENCE) < whole.count(_FENCE)
    if lost_code or len(text) < _SMALLEST_MAIN_SHARE * len(whole):
        text = whole
    *fenced, rest = text.split(_FENCE)
    return tree.title or "", "".join(f"{part.rstrip()}\n```" for part in fenced).lstrip("\n") + rest


def _all_text(tree: HTMLTree) -> str:
    return extract_plain_text(tree, skip_elements=_NOT_CONTENT)


def _mark_structure(html: str) -> str:
    """Mark headings and code blocks in the source, because each change to the tree costs a pass over it."""
    html = re.sub(r"(?i)<h([1-4])(\s[^<>]*)?>", lambda tag: f"{tag[0]}{'#' * int(tag[1])} ", html)
    html = re.sub(r"(?i)(<pre(?:\s[^<>]*)?>)(?:\r?\n)?", rf"\1{_FENCE}\n", html)
    return re.sub(r"(?i)</pre>", f"{_FENCE}</pre>", html)


def _serve(descriptor: int) -> None:
    with open(descriptor, "rb", closefd=False) as source:
        kind, _, charset = source.readline().decode().strip().partition(" ")
        page = source.read()
    encoding = map_encoding_to_html5(charset) if charset else detect_encoding(page, from_html_meta=True)
    text = bytes_to_str(page, encoding or "utf-8", fallback_encodings=())
    title, text = main_text(text) if kind == "html" else ("", text)
    with open(descriptor, "wb") as sink:
        sink.write(f"{' '.join(title.split())}\n{text}\0".encode())


def main() -> None:
    seconds = int(sys.argv[1])
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds))  # ends a fork even if the agent was killed
    if sys.platform == "linux":
        resource.setrlimit(resource.RLIMIT_AS, (_MEMORY, _MEMORY))
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # so that no fork has to be waited for
    main_text("<main><p>Whatever the library sets up on first use is set up once.</p></main>")
    orders = socket.socket(fileno=0)
    while descriptors := socket.recv_fds(orders, 1, 1)[1]:
        if os.fork() == 0:
            try:
                orders.close()
                _serve(descriptors[0])
            finally:
                os._exit(0)
        os.close(descriptors[0])


if __name__ == "__main__":
    main()
