"""The records behind a `Run`, the mistakes found in them, and the comparison of two runs."""

from ..findings.changes import Change, changes
from ..findings.codes import Code
from ..findings.context_mistakes import context_mistakes
from ..findings.pieces import Pieces, pieces_of
from ..findings.secrets import Secrets, describe
from ..findings.signatures import signature_faults, signatures
from ..record.steps import MAIN, ModelStep, ToolStep
from ..run import report_of
from ..upstream.frames import refused_arguments
from ..views.words import advice
