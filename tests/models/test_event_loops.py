"""A notebook, a form and a lesson's server each run their own event loop."""

import asyncio

from helpers import get_model


def test_one_model_serves_event_loops_that_are_open_together(env_file, server):
    env_file.write_text(server.settings)
    model = get_model()
    with asyncio.Runner() as notebook, asyncio.Runner() as form:
        for runner in notebook, form, notebook:
            assert runner.run(model.ainvoke("Hello.")).text
    assert len(server.requests) == 3
