"""Every row of command knowledge does what its example says."""

from pathlib import Path

import pytest

from safe_agent.shell.analysis import analyse
from safe_agent.shell.dangers import KINDS
from safe_agent.shell.deletion import DESTROYERS
from safe_agent.shell.harmless import PROVIDED

CWD = Path("/project")


def fitting(example, programs, shape):
    return [part for part in analyse(example, CWD).parts if part.name in programs.split() and part.has(shape)]


@pytest.mark.parametrize("kind", KINDS, ids=lambda kind: kind.reason)
def test_each_dangerous_example_fits_its_row_and_gets_its_reason(kind):
    for programs, shape, example in KINDS[kind]:
        assert any(kind in part.dangers for part in fitting(example, programs, shape)), example


def test_each_destroying_example_names_its_targets():
    for programs, shape, reason, example in DESTROYERS:
        (part,) = fitting(example, programs, shape)
        assert [danger.reason for danger in part.dangers if danger.targets] == [reason], example


def test_each_harmless_example_is_proved():
    for programs, shape, example in PROVIDED:
        assert fitting(example, programs, shape), example
        assert analyse(example, CWD).read_only, example
