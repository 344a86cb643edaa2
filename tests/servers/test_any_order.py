"""A learner runs a cell again, and goes back to earlier cells after the later ones have run."""

import pytest

from tests.support.forms import reply
from tests.support.lessons import LESSONS, cells, fresh_names, run_cell

pytestmark = [pytest.mark.slow, pytest.mark.thorough]
PART_THREE = ["10", "11", "12", "13"]


@pytest.mark.parametrize("number", LESSONS)
def test_any_cell_can_be_run_again(number):
    """In part three, the cells before the form get their second run after it, and backwards."""
    names, waiting = fresh_names(f"twice{number}"), []
    is_deferring = number in PART_THREE

    def run_again(cell, first):
        second = run_cell(cell.source, names)
        assert type(first) is type(second) and not getattr(second, "passed", False)
        return second

    for cell in cells(number):
        if cell.cell_type != "code":
            continue
        first = run_cell(cell.source, names)
        if not is_deferring:
            run_again(cell, first)
        elif cell.id != "play":
            waiting.append((cell, first))
        else:
            form, is_deferring = run_again(cell, first), False
            before = form.latest.text.splitlines()[-1]
            for each in reversed(waiting):
                run_again(*each)
            after = reply(form, "Run")
            assert after.splitlines()[-1] == before
            assert "Error" not in after and "failed" not in after
    assert not is_deferring
