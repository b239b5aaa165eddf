"""Runs a program in a real pseudo-terminal."""

import fcntl
import os
import pty
import select
import struct
import subprocess
import termios
import time


class PseudoTerminal:
    def __init__(self, command, size=(80, 24), **options):
        self._master, slave = pty.openpty()
        fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("HHHH", size[1], size[0], 0, 0))
        modes = termios.tcgetattr(slave)
        modes[3] &= ~termios.ECHO  # so that an echo can only come from the program
        termios.tcsetattr(slave, termios.TCSANOW, modes)
        self.output = b""
        self.process = subprocess.Popen(
            command,
            stdin=slave,
            stdout=slave,
            stderr=slave,
            start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
            **options,
        )
        os.close(slave)

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.process.kill()
        self.process.wait()
        self.hang_up()

    def type(self, text):
        os.write(self._master, text.encode())

    def expect(self, text, seconds=60):
        """Wait for the text, and drop the output up to its end."""
        deadline = time.monotonic() + seconds
        while text.encode() not in self.output:
            alive = self._read(deadline - time.monotonic())
            assert alive and time.monotonic() < deadline, f"no {text!r} in {self.output[-3000:]!r}"
        self.output = self.output.partition(text.encode())[2]

    def drain(self, seconds):
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline and self._read(deadline - time.monotonic()):
            pass

    def exit_code(self):
        self.drain(60 if self._master is not None else 0)
        return self.process.wait(60)

    def hang_up(self):
        if self._master is not None:
            os.close(self._master)
            self._master = None

    def _read(self, seconds):
        """False once the program has closed the terminal."""
        if not select.select([self._master], [], [], max(seconds, 0))[0]:
            return True
        try:
            data = os.read(self._master, 1 << 16)
        except OSError:
            return False
        self.output += data
        return bool(data)
