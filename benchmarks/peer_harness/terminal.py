"""A program in a pseudo-terminal that answers its queries at once, as a real terminal would."""

import os
import re
import select
import signal
import subprocess
import termios
from contextlib import suppress

_ANSWERS = {
    b"\x1b[6n": b"\x1b[1;1R",
    b"\x1b[c": b"\x1b[?62c",
    b"\x1b]10;?": b"\x1b]10;rgb:ffff/ffff/ffff\x1b\\",
    b"\x1b]11;?": b"\x1b]11;rgb:0000/0000/0000\x1b\\",
}
_QUERY = re.compile(b"|".join(map(re.escape, _ANSWERS)))


class Terminal:
    def __init__(self, contender, *arguments):
        self._master, slave = os.openpty()
        termios.tcsetwinsize(slave, (40, 120))
        mode = termios.tcgetattr(slave)
        mode[3] &= ~termios.ECHO  # only the program may echo a key, not the kernel
        termios.tcsetattr(slave, termios.TCSANOW, mode)
        self.process = subprocess.Popen(
            ["setsid", "--ctty", *contender.command, *arguments],
            stdin=slave,
            stdout=slave,
            stderr=slave,
            cwd=contender.project,
            env=contender.environment,
        )
        os.close(slave)
        self.tail = b""

    def type(self, keys):
        os.write(self._master, keys)

    def read(self, timeout):
        if not select.select([self._master], [], [], timeout)[0]:
            return b""
        try:
            output = os.read(self._master, 1 << 16)
        except OSError:
            raise RuntimeError(f"the TUI ended: {self.tail[-500:]!r}") from None
        for query in _QUERY.findall(output):
            self.type(_ANSWERS[query])
        self.tail = (self.tail + output)[-4000:]
        return output

    def __enter__(self):
        return self

    def __exit__(self, *_):
        os.close(self._master)  # a hang-up
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(2)
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
