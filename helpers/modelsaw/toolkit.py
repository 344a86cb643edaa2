"""The course's one way into the library, besides the public names. import-linter holds that.

These names serve the course's forms, checks and stand-in model. They are not promised to anyone
else, and may change in any release.
"""

# ruff: noqa: I001, F401  The imports are grouped by what they are for, and are all for export.

# Reading a context and its class.
from .experiments.hints import hints, unwrap
from .record.context import fields
from .record.secret_names import sounds_secret
from .record.values import MASK, declared, members, text_of, values_by_name
from .record.writing import dump, literal

# Making another context.
from .experiments.copies import changed, is_record, replaced, value_at
from .experiments.variants import choices, invented

# What is behind a `Run`, and what it shows.
from .findings.codes import Code
from .findings.context_mistakes import context_mistakes
from .findings.secrets import Secrets, describe
from .findings.signatures import signature_faults, signatures
from .record.steps import MAIN, ModelStep, ToolStep
from .run import report_of
from .views.words import advice

# Comparing two runs.
from .findings.changes import Change, changes
from .findings.pieces import Pieces, pieces_of

# Running an agent, and keeping it within bounds.
from .experiments.permission import Permission
from .experiments.recorder import ExperimentRecorder, marked
from .experiments.running import Runner, invoke, wait_for
from .experiments.stops import OtherModel, StepLimit, TooManySteps
from .upstream.tracing import without_langsmith

# Playing a model.
from .experiments.model import ExperimentModel
from .experiments.scripted import ModelError, OfflineModel, Reply
from .experiments.survey.attempts import Attempt, Setting, attempt
from .experiments.survey.caller import Call, Script, Turn
from .experiments.survey.examples import example, example_input
from .experiments.survey.search import Surveyor
from .experiments.survey.targets import Agent

# Drawing, in the library's style.
from .show import notebook_kernel
from .views.difference import excerpts, pair_html, where_it_stands
from .views.html import GREY, MARK, MONO, SHADE, SMALL, WRAP, card, labelled, tag, to_html
from .views.outline import Outline
from .views.steps import BLOCK, LINE, signature
from .views.text import to_text

# What is known of LangChain and deepagents.
from .upstream import conventions
from .upstream.frames import refused_arguments
from .upstream.graphs import needs_async
