"""A chat model that needs only langchain_core."""

from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult


class Answering(BaseChatModel):
    """`answer` takes the prompt, and gives the reply's text."""

    answer: Any = lambda _: "ok"

    @property
    def _llm_type(self):
        return "answering"

    def _generate(self, messages, *_, **__):
        return ChatResult(generations=[ChatGeneration(message=AIMessage(self.answer(messages)))])
