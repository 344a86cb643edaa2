"""A learner goes back to earlier cells of part three, after the later ones have run."""

import pytest

from tests.support.forms import reply
from tests.support.lessons import cells, run_cell, up_to_the_form

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("number", ["10", "11", "12", "13"])
def test_the_cells_run_again_backwards_and_the_form_still_works(number):
    lesson = up_to_the_form(number)
    first = lesson.played.latest.text.splitlines()[-1]
    code = [cell for cell in cells(number) if cell.cell_type == "code"]
    for cell in reversed(code[: [cell.id for cell in code].index("play")]):
        run_cell(cell.source, lesson.names)

    again = reply(lesson.played, "Run")
    assert again.splitlines()[-1] == first and "[stand-in]" in again and "failed" not in again
