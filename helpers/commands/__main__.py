"""Where `course.py` hands over."""

import sys

from helpers.commands import main
from helpers.commands.places import CHECKOUT

sys.exit(main(home=CHECKOUT))
