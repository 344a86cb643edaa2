"""The entry point that `course.py` runs, once the course is installed."""

import sys

from helpers.commands import main
from helpers.places import CHECKOUT

sys.exit(main(home=CHECKOUT))
