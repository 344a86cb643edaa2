"""A decision model, of the kind that `AutoModeMiddleware` asks."""

from langchain.agents.middleware import wrap_model_call
from langchain_core.decisions import BaseDecisionModel, ClassifierResponse, Noul


class Judge(BaseDecisionModel):
    asked: list = []

    @property
    def _provider(self):
        return "test"

    def _classify(self, state, questions):
        self.asked.append(state)
        return ClassifierResponse(model=self.model, answers={})


def asks_the_judge(judge):
    @wrap_model_call
    def consult(request, handler):
        state = {"code": request.runtime.context.door_code}
        judge.invoke({"state": state, "questions": {"ok": Noul(instructions="Is it sound?")}})
        return handler(request)

    return consult
