"""The instructor's timetable. A test holds its minutes to those on lesson 00's map."""

from html import escape
from typing import NamedTuple

from helpers.commands.handouts.cells import markdown
from helpers.commands.handouts.pages import COURSE, PARTS, Lesson, document, part_of
from helpers.commands.lesson_files import is_added
from helpers.language import N_, _


class Slot(NamedTuple):
    minutes: int
    do: str = ""
    if_short: str = ""


SKIP_EXERCISE_1, SKIP_EXERCISE_2 = N_("Skip exercise 1"), N_("Skip exercise 2")
IN_PAIRS = N_("Keep half of the time for the part's task, in pairs")
# The minutes are those on the map, in lesson 00.
SLOTS = {
    "00": Slot(15, N_("Run the first example together. Then read aloud what the model saw")),
    "01": Slot(25, if_short=N_('Skip "What the schema checks" and exercise 2')),
    "02": Slot(30, if_short=SKIP_EXERCISE_2),
    "03": Slot(20, if_short=SKIP_EXERCISE_2),
    "04": Slot(45, IN_PAIRS, N_('Skip "Settings for each subagent" and exercise 1')),
    "05": Slot(30, if_short=N_("Skip the exercise")),
    "06": Slot(35, N_("After each attempt, ask whether the agent is safe now"), SKIP_EXERCISE_2),
    "07": Slot(30, if_short=N_("Skip the exercise")),
    "08": Slot(
        30, N_("In pairs: one reads the code, and the other names the cause"), SKIP_EXERCISE_2
    ),
    "09": Slot(65, IN_PAIRS, N_("Give them the solutions of steps 1 and 2")),
    "10": Slot(35, if_short=N_('Skip "Test the endpoint"')),
    "11": Slot(35, if_short=N_("Skip the exercise")),
    "12": Slot(30, if_short=N_("Skip the exercise")),
    "13": Slot(55, IN_PAIRS, SKIP_EXERCISE_1),
    "14": Slot(40, if_short=SKIP_EXERCISE_1),
    "15": Slot(60, IN_PAIRS, SKIP_EXERCISE_1),
    "16": Slot(40, if_short=N_('Skip "Choose the answer\'s format" and exercise 1')),
    "17": Slot(55, IN_PAIRS, SKIP_EXERCISE_1),
}
ADDED_LESSON = Slot(20, N_("Your own lesson. Its minutes are a guess"))
# The closing activity of each part. A timetable of chosen lessons has none.
ENDINGS = {
    1: Slot(
        5,
        N_("The cheat sheet. Each learner says which way suits a value from their own work"),
    ),
    2: Slot(5, N_("The checklist. Each pair names one gap to look for in their own code")),
    3: Slot(
        8,
        N_("Start `scripts/service.py`, and find each lesson's fix in it"),
        N_("Have them read it afterwards"),
    ),
    4: Slot(10, N_("The checklist. Each learner marks the rows that their own agent fails")),
    5: Slot(5, N_("Each learner names one choice in their own agent that context could make")),
}


def slots_of(lessons: list[Lesson]) -> list[tuple[str, Slot]]:
    return [
        (lesson.title, ADDED_LESSON if is_added(lesson.path) else SLOTS[lesson.number])
        for lesson in lessons
    ]


def table(slots: list[tuple[str, Slot]]) -> str:
    headings = _("Minute"), _("Do"), _("If time is short")
    html = "<tr>" + "".join(f"<th>{heading}</th>" for heading in headings) + "</tr>"
    minute = 0
    for title, slot in [*slots, ("", Slot(0, N_("End")))]:
        do, if_short = (markdown(_(text)) if text else "" for text in (slot.do, slot.if_short))
        html += f"<tr><td>{minute}</td><td><b>{escape(title)}</b>{do}</td><td>{if_short}</td></tr>"
        minute += slot.minutes
    return f"<table>{html}</table>"


def timetable(lessons: list[Lesson], language: str, *, by_part: bool) -> str:
    title = _("Timetable")
    about = _("At each prediction, take a show of hands before anyone runs the cell. Add breaks.")
    body = f"<h1>{_(COURSE)} · {title}</h1><p>{about}</p>"
    if by_part:
        for part, name in PARTS.items():
            slots = slots_of([each for each in lessons if part_of(each.number) == part])
            body += f"<h2>{_(name)}</h2>" + table([*slots, ("", ENDINGS[part])])
    else:
        body += table(slots_of(lessons))
    return document(title, body, language, "timetable")
