import traceback
from pathlib import Path

import pytest

from helpers.exercises import checker


@pytest.fixture(autouse=True)
def no_crash_of_the_checker_counts_as_a_catch(monkeypatch, request):
    explain = checker.explain

    def watching(error):
        last = Path(traceback.extract_tb(error.__traceback__)[-1].filename)
        if last.parent == Path(checker.__file__).parent and "nonsense" not in request.node.name:
            pytest.fail(f"The checker itself raised {error!r} in {last.name}.")
        return explain(error)

    monkeypatch.setattr(checker, "explain", watching)
