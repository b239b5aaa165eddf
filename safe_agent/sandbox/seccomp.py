"""The few system calls that reach past the namespaces, as a filter for bubblewrap's `--seccomp`."""

import errno
import os
import socket
import struct

from safe_agent.core.errors import UserError

_GENERIC = {"socket": 198, "add_key": 217, "request_key": 218, "keyctl": 219, "io_uring_setup": 425}
_MACHINES = {  # the kernel's audit number for the machine, and its call numbers
    "x86_64": (0xC000_003E, _GENERIC | {"socket": 41, "add_key": 248, "request_key": 249, "keyctl": 250}),
    "aarch64": (0xC000_00B7, _GENERIC),
    "riscv64": (0xC000_00F3, _GENERIC),
}
_REFUSED = (
    *("add_key", "request_key", "keyctl"),  # the user's keyrings hold tokens and Kerberos tickets
    "io_uring_setup",  # makes calls that this filter would not see
)
_X32_CALLS = 0x4000_0000  # a second numbering of the same calls

_LOAD, _IF_EQUAL, _IF_AT_LEAST, _RETURN = 0x20, 0x15, 0x35, 0x06
_NUMBER, _MACHINE, _FIRST_ARGUMENT = 0, 4, 16
_ALLOW, _REFUSE = 0x7FFF_0000, 0x0005_0000 | errno.ENOSYS


def seccomp_filter() -> bytes:
    """Classic BPF. An instruction is (operation, skip if true, skip if false, value)."""
    if (name := os.uname().machine) not in _MACHINES:
        raise UserError(f"the sandbox does not know the system calls of a {name} processor")
    machine, calls = _MACHINES[name]
    refuse = (_RETURN, 0, 0, _REFUSE)
    program = [(_LOAD, 0, 0, _MACHINE), (_IF_EQUAL, 1, 0, machine), refuse]
    program += [(_LOAD, 0, 0, _NUMBER), (_IF_AT_LEAST, 0, 1, _X32_CALLS), refuse]
    for call in _REFUSED:
        program += [(_IF_EQUAL, 0, 1, calls[call]), refuse]
    # A virtual machine's sockets to its host ignore the network namespace.
    program += [(_IF_EQUAL, 0, 3, calls["socket"]), (_LOAD, 0, 0, _FIRST_ARGUMENT)]
    program += [(_IF_EQUAL, 0, 1, socket.AF_VSOCK), refuse, (_RETURN, 0, 0, _ALLOW)]
    return b"".join(struct.pack("HBBI", *instruction) for instruction in program)
