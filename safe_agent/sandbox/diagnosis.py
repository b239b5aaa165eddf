"""Why commands cannot be contained on this machine, and what to do about it."""

import os
from pathlib import Path

_OFF = "If a container or virtual machine is already your boundary, start with `--sandbox off`."
_APPARMOR_PROFILE = "abi <abi/4.0>,\\nprofile bwrap %s flags=(unconfined) {\\n  userns,\\n}\\n"

MISSING = (
    "Bubblewrap is not installed, so commands cannot be contained. Install it with "
    "`sudo apt install bubblewrap`, `sudo dnf install bubblewrap` or `sudo pacman -S bubblewrap`."
)


def diagnose(error: str, program: str, system: Path = Path("/")) -> str:
    """The cause and the fix for what the probe reported. `system` is where /proc and the like are read."""

    def setting(name: str) -> str:
        try:
            return (system / "proc/sys" / name).read_text().strip()
        except OSError:
            return ""

    if "Unknown option" in error:
        cause = "This bubblewrap is too old. Install version 0.8 or newer."
    elif "setuid" in error:
        cause = f"{program} is setuid. Install the ordinary build."
    elif not any(word in error.lower() for word in ("permi", "namespace", "denied", "no space")):
        cause = f"The sandbox failed its start-up check. {_OFF}"
    elif any(os.path.exists(system / marker) for marker in (".dockerenv", "run/.containerenv")):
        cause = (
            "This container does not allow nested namespaces. Start it with "
            "`--security-opt seccomp=unconfined --security-opt apparmor=unconfined "
            f"--security-opt systempaths=unconfined`. {_OFF}"
        )
    elif setting("kernel/apparmor_restrict_unprivileged_userns") == "1":
        cause = (
            "AppArmor keeps bubblewrap from making user namespaces, as on Ubuntu 24.04. Allow it with: "
            f"printf '{_APPARMOR_PROFILE}' {program} | sudo tee /etc/apparmor.d/bwrap "
            "&& sudo apparmor_parser --replace /etc/apparmor.d/bwrap"
        )
    elif setting("kernel/unprivileged_userns_clone") == "0":
        cause = "User namespaces are switched off. Run: sudo sysctl kernel.unprivileged_userns_clone=1"
    elif setting("user/max_user_namespaces") == "0":
        cause = "User namespaces are switched off. Run: sudo sysctl user.max_user_namespaces=15000"
    else:
        cause = f"The system refused to make the sandbox's namespaces. {_OFF}"
    return f"{cause}\nThe check said: {error}"
