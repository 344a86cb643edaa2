"""A learner runs a cell again, and goes back to earlier cells after the later ones have run."""

import pytest

from tests.support.forms import reply
from tests.support.lessons import LESSONS, cells, fresh_names, run_cell

pytestmark = [pytest.mark.slow, pytest.mark.thorough]
PART_THREE = ["10", "11", "12", "13"]


@pytest.mark.parametrize("number", LESSONS)
def test_any_cell_can_be_run_twice_and_part_threes_backwards_too(number):
    names, earlier = fresh_names(f"twice{number}"), []
    for cell in cells(number):
        if cell.cell_type != "code":
            continue
        first, second = run_cell(cell.source, names), run_cell(cell.source, names)
        assert type(first) is type(second) and not getattr(second, "passed", False)
        if cell.id == "play" and number in PART_THREE:
            assert_the_form_outlasts(reversed(earlier), second, names)
        earlier.append(cell)


def assert_the_form_outlasts(run_again, form, names):
    first = form.latest.text.splitlines()[-1]
    for cell in run_again:
        run_cell(cell.source, names)
    again = reply(form, "Run")
    assert again.splitlines()[-1] == first and "Error" not in again and "failed" not in again
