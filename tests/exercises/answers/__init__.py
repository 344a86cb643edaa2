"""Answers as learners write them, each as changes to the published solution.

An answer is a tuple of old and new texts, in pairs. A wrong one ends with a part of its hint.
"""

from tests.exercises.answers import desk, part_four, part_one, part_three, part_two

RIGHT = part_one.RIGHT | part_two.RIGHT | desk.RIGHT | part_three.RIGHT | part_four.RIGHT
WRONG = part_one.WRONG | part_two.WRONG | desk.WRONG | part_three.WRONG | part_four.WRONG
