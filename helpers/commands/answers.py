"""Which parts of a lesson give an answer away.

The book folds them, and the learner's handout leaves them out.
"""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from nbformat import NotebookNode

PREDICT = ("Predict", "预测")


class Part(NamedTuple):
    """A cell's text, or its outputs. "unsolved" outputs were stored with an exercise not done."""

    kind: Literal["prose", "code", "exercise", "outputs", "unsolved"]
    cell: NotebookNode
    is_answer: bool


def has_tag(cell: NotebookNode, tag: str) -> bool:
    return tag in cell.metadata.get("tags", [])


def parts(cells: list[NotebookNode]) -> Iterator[Part]:
    """The answers are the cells tagged `answer`, and the outputs that a prediction asks about.

    A playground's picture is one too, since it repeats a run of the lesson.
    """
    after_prediction = after_exercise = False
    for cell in cells:
        is_answer = has_tag(cell, "answer")
        if cell.cell_type == "markdown":
            yield Part("prose", cell, is_answer)
            after_prediction = any(f"**{word}" in cell.source for word in PREDICT)
        elif has_tag(cell, "exercise"):  # Its stored output only says that it is not solved yet.
            yield Part("exercise", cell, is_answer)
            after_exercise = True
        elif cell.cell_type == "code" and cell.source.strip():
            yield Part("code", cell, is_answer)
            if not cell.outputs:
                continue
            if after_exercise and not after_prediction:
                yield Part("unsolved", cell, is_answer)
            else:
                gives_away = after_prediction or has_tag(cell, "playground")
                yield Part("outputs", cell, is_answer or gives_away)
