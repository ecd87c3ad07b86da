"""An agent of the OpenAI Agents SDK."""

import json
from uuid import uuid4

from agents import Agent, ModelResponse, Usage, function_tool
from agents import Model as BaseModel
from openai.types import responses
from script import decide, for_real


class Model(BaseModel):
    stream_response = None

    async def get_response(self, system_instructions, input, *args, **kwargs):
        said = [
            ("tool", str(item["output"]))
            if "output" in item
            else (item.get("role"), item.get("content"))
            for item in input
        ]
        text, uses = decide([(role, text or "") for role, text in said])
        content = [responses.ResponseOutputText(text=text, annotations=[], type="output_text")]
        message = responses.ResponseOutputMessage(
            id="message", content=content, role="assistant", status="completed", type="message"
        )
        calls = [
            responses.ResponseFunctionToolCall(
                name=name, arguments=json.dumps(args), call_id=uuid4().hex, type="function_call"
            )
            for name, args in uses
        ]
        return ModelResponse([message, *calls], Usage(), None)


@function_tool
def calculate(amount: float):
    return round(amount * 1.2, 2)


@function_tool
async def quote():
    return "-".join(["its", "own"])


@function_tool
def send_otp():
    return for_real("send_otp")


@function_tool(failure_error_function=lambda context, error: f"sorry, {error}")
def cancel():
    return for_real("cancel")


@function_tool(needs_approval=True)
def refund():
    return for_real("refund")


agent = Agent("clerk", model=Model(), tools=[calculate, quote, send_otp, cancel, refund])
