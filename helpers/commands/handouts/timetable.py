"""The instructor's timetable. A test checks that docs/instructors.md shows the same plans."""

from html import escape
from typing import NamedTuple

from helpers.commands.handouts.cells import markdown
from helpers.commands.handouts.pages import COURSE, PARTS, Lesson, document, part_of
from helpers.language import N_, _


class Slot(NamedTuple):
    minutes: int
    do: str = ""
    if_short: str = ""


SKIP_EXERCISE_2 = N_("Skip exercise 2")
SLOTS = {
    "00": Slot(12, N_("Run the first example together. Then read aloud what the model saw")),
    "01": Slot(13, if_short=N_('Skip "What the schema checks" and exercise 2')),
    "02": Slot(17, if_short=SKIP_EXERCISE_2),
    "03": Slot(15, if_short=SKIP_EXERCISE_2),
    "04": Slot(
        28,
        N_("Keep half of the time for exercise 3, which uses all three ways"),
        N_('Skip "Settings for each subagent" and exercises 1 and 2'),
    ),
    "05": Slot(20, if_short=N_('Skip "Moving from `config["configurable"]`" and exercise 2')),
    "06": Slot(20, N_("After each attempt, ask whether the agent is safe now"), SKIP_EXERCISE_2),
    "07": Slot(20, if_short=N_('Skip "Stream progress" and exercise 2')),
    "08": Slot(
        20,
        N_("In pairs: one reads the symptom, and the other names the cause"),
        N_("Do cases 1 and 2 only"),
    ),
    "09": Slot(35, N_("In pairs"), N_("Give them the solutions of steps 1 and 4")),
    "10": Slot(22, if_short=N_('Skip "What a stream hands to the browser"')),
    "11": Slot(
        20, N_("Before the hooks, ask what a client can still send"), N_("Skip the exercise")
    ),
    "12": Slot(14, if_short=N_('Skip "A token as an argument"')),
    "13": Slot(16, if_short=N_('Skip "Memory that is shared on purpose" and exercise 1')),
    "14": Slot(20, if_short=N_('Skip "Logs" and exercise 1')),
    "15": Slot(30, if_short=N_('Skip "Changing the context" and exercise 1')),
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
}


def slots_of(lessons: list[Lesson]) -> list[tuple[str, Slot]]:
    return [(lesson.title, SLOTS.get(lesson.number, ADDED_LESSON)) for lesson in lessons]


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
