"""Where `course.py` hands over."""

import sys

from helpers.commands import main
from helpers.places import CHECKOUT

sys.exit(main(home=CHECKOUT))
