"""Running an agent under a step limit, with a scripted model that makes chosen tool calls."""

from ..experiments.model import ExperimentModel
from ..experiments.permission import Permission
from ..experiments.recorder import ExperimentRecorder, marked
from ..experiments.running import Runner, invoke, wait_for
from ..experiments.stops import OtherModel, StepLimit, TooManySteps
from ..experiments.survey.attempts import Attempt, Setting, attempt
from ..experiments.survey.caller import Call, Script, Turn
from ..experiments.survey.examples import example, example_input
from ..experiments.survey.search import Surveyor
from ..experiments.survey.targets import Agent
from ..upstream.graphs import needs_async
from ..upstream.tracing import without_langsmith
