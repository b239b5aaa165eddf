"""The macOS profile's shape, which can be checked anywhere. On macOS the other tests run it."""

import re

from safe_agent.sandbox.backend import View
from safe_agent.sandbox.seatbelt import Seatbelt
from safe_agent.sandbox.surroundings import Surroundings


def test_a_secrets_rule_follows_its_projects_and_no_path_is_profile_text(project, tmp_path):
    folder = tmp_path / 'a") (allow default'
    seatbelt = Seatbelt(Surroundings(project, tmp_path / "temp"), lambda: ())
    view = View(folder, writable=[folder], hidden=[folder / ".env"])
    _, _, profile, *rest = seatbelt.launch(["true"], {}, view, network=False).argv
    paths = dict(word.removeprefix("-D").split("=", 1) for word in rest[:-2])
    rules = [
        (line.split()[0], paths[re.search(r"P\d+", line)[0]])
        for line in profile.splitlines()
        if "param" in line
    ]
    assert rules.index(("(allow", str(folder))) < rules.index(("(deny", f"{folder}/.env"))
    assert "allow default" not in profile
    assert "network-outbound" not in profile
