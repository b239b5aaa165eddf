"""Whether anything is lost or left behind when parts are killed, disks fill and streams are cut.

    python -m benchmarks.faults [--rounds 20] [--seed 0] [KIND...]

Each round runs a scripted job through the installed command, with one fault at a seeded point, and then
resumes it. tests/faults/job.py has what is checked. Linux only. Exit 1 means that a round failed.
"""

import argparse
import sys
import tempfile

from tests.faults import rounds


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--rounds", type=int, default=20, help="of each kind")
    parser.add_argument("--seed", type=int, default=0, help="of the first round")
    parser.add_argument("kinds", nargs="*", metavar="KIND", help=", ".join(rounds.KINDS))
    given = parser.parse_args()
    if unknown := set(given.kinds) - rounds.KINDS.keys():
        parser.error(f"there is no kind {', '.join(unknown)}")
    with tempfile.TemporaryDirectory() as folder:
        code = rounds.run(folder, range(given.seed, given.seed + given.rounds), given.kinds).returncode
    total = given.rounds * len(given.kinds or rounds.KINDS)
    print("A round failed." if code else f"All {total} rounds passed.")
    return code


if __name__ == "__main__":
    sys.exit(main())
