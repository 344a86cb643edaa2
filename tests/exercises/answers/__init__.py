"""Answers as learners write them, each as changes to the published solution.

An answer is a tuple of old and new texts, in pairs. A wrong one begins with the number of a
requirement that it breaks.
"""

from tests.exercises.answers import part_five, part_four, part_one, part_three, part_two

PARTS = part_one, part_two, part_three, part_four, part_five
RIGHT = {name: answers for part in PARTS for name, answers in part.RIGHT.items()}
WRONG = {name: answers for part in PARTS for name, answers in part.WRONG.items()}
