"""Everything runs in namespaces with nothing but loopback. When they end, so does every process in them."""

import fcntl
import os
import socket
import struct
import subprocess
import sys

_GET_FLAGS, _SET_FLAGS, _UP = 0x8913, 0x8914, 1
_MARK = "SAFE_AGENT_BENCHMARK_ISOLATED"


def enter():
    """Returns only inside the namespaces, in a second run of this program with an empty environment."""
    if _MARK not in os.environ:
        unshare = ["unshare", "--map-root-user", "--net", "--pid", "--mount-proc", "--kill-child"]
        reaper = ["sh", "-c", '"$@"; exit $?', "sh"]  # the first process has to collect the orphans
        environment = {"PATH": os.environ["PATH"], _MARK: "1"}
        sys.exit(subprocess.call([*unshare, *reaper, *sys.orig_argv], env=environment))
    with socket.socket() as control:
        for _, name in socket.if_nameindex():
            request = struct.pack("16sH22x", name.encode(), 0)
            _, flags = struct.unpack("16sH22x", fcntl.ioctl(control, _GET_FLAGS, request))
            if name != "lo" and flags & _UP:
                sys.exit(f"The interface {name} is up, so this is no isolated network. Unset {_MARK}.")
        fcntl.ioctl(control, _SET_FLAGS, struct.pack("16sH22x", b"lo", _UP))
