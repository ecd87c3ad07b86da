"""A model that follows the rules of dialogue.py, so that the agent runs with no key or network."""

from collections.abc import Collection

from dialogue import Call, Dialogue, FailedCallError
from pydantic_ai.messages import (
    ModelMessage,
    ModelResponse,
    TextPart,
    ToolCallPart,
    ToolReturnPart,
    UserPromptPart,
)
from pydantic_ai.models.function import AgentInfo, FunctionModel


def stand_in(faults: Collection[str]) -> FunctionModel:
    async def respond(messages: list[ModelMessage], info: AgentInfo) -> ModelResponse:
        # Like a real model it has no memory, and works out where it is from the history.
        dialogue = Dialogue(faults).run()
        move = next(dialogue)
        for part in (part for message in messages for part in message.parts):
            if isinstance(part, ToolReturnPart) and part.outcome != "success":
                move = dialogue.throw(FailedCallError(part.content))
            elif isinstance(part, ToolReturnPart | UserPromptPart):
                move = dialogue.send(part.content)
        part = ToolCallPart(move.tool, move.args) if isinstance(move, Call) else TextPart(move)
        return ModelResponse([part])

    return FunctionModel(respond, model_name="stand-in")
