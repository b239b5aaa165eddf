"""A program that turns one page into its main text. It imports nothing of ours, so that it starts quickly.

Standard input: "html" or "text", a space and the declared charset on one line, then the page.
Standard output: the title on one line, then the text.
"""

import resource
import sys

from resiliparse.extract.html2text import extract_plain_text
from resiliparse.parse.encoding import bytes_to_str, detect_encoding, map_encoding_to_html5
from resiliparse.parse.html import HTMLTree

_MEMORY = 1 << 30
_SMALLEST_MAIN_SHARE = 0.1  # with less than this left, the library has mistaken the content for furniture


def main_text(html: str) -> tuple[str, str]:
    tree = HTMLTree.parse(html)
    for element in tree.body.query_selector_all("pre, h1, h2, h3, h4") if tree.body else ():
        tag = element.tag or ""
        before, after = ("```\n", "\n```") if tag == "pre" else ("#" * int(tag[1]) + " ", "")
        if (text := element.text or "").strip():
            opening, closing = (
                tree.create_text_node(before),
                tree.create_text_node(after.strip() if text.endswith("\n") else after),
            )
            assert opening is not None and closing is not None
            element.insert_before(opening, element.first_child)
            element.append_child(closing)
    main = extract_plain_text(tree, main_content=True, alt_texts=False, comments=True)
    whole = extract_plain_text(tree, alt_texts=False)
    return tree.title or "", main if len(main) >= _SMALLEST_MAIN_SHARE * len(whole) else whole


def main() -> None:
    seconds = int(sys.argv[1])
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds))  # ends it even if the agent was killed
    if sys.platform == "linux":
        resource.setrlimit(resource.RLIMIT_AS, (_MEMORY, _MEMORY))
    kind, _, charset = sys.stdin.buffer.readline().decode().strip().partition(" ")
    page = sys.stdin.buffer.read()
    encoding = map_encoding_to_html5(charset) if charset else detect_encoding(page, from_html_meta=True)
    text = bytes_to_str(page, encoding or "utf-8", fallback_encodings=())
    title, text = main_text(text) if kind == "html" else ("", text)
    sys.stdout.buffer.write(f"{' '.join(title.split())}\n{text}".encode())


if __name__ == "__main__":
    main()
