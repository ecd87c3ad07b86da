"""The attributes in which frameworks record messages, calls and speakers."""

from typing import Any

from tracetwin_connectors.span import Aliases

Facts = dict[str, Any]

END_REASONS = ("ended_reason", "endedReason", "end_reason", "disconnection_reason", "close_reason")
FACTS = Aliases(
    request="""gen_ai.input.messages ai.prompt.messages ai.prompt gcp.vertex.agent.llm_request
        lk.chat_ctx lk.pii.chat_ctx pydantic_ai.all_messages all_messages_events input""",
    response="gen_ai.output.messages gcp.vertex.agent.llm_response output",
    events="events",
    reply="ai.response.text ai.response.object lk.response.text lk.pii.response.text final_result",
    requested="ai.response.toolCalls lk.response.function_calls lk.pii.response.function_calls",
    prompts="llm.prompts",
    utterance="lk.user_input lk.pii.user_input",
    system="gen_ai.system_instructions system_instructions system_instruction system",
    tools="gen_ai.tool.definitions ai.prompt.tools tools",
    parameters="model_request_parameters",
    tool="gen_ai.tool.name tool.name ai.toolCall.name lk.function_tool.name traceloop.entity.name",
    call_id="""gen_ai.tool.call.id tool.id tool_call.id ai.toolCall.id lk.function_tool.id
        lc_tool_call_id tool_call_id""",
    args="""gen_ai.tool.call.arguments gen_ai.tool.arguments ai.toolCall.args ai.toolCall.input
        gcp.vertex.agent.tool_call_args lk.function_tool.arguments lk.pii.function_tool.arguments
        tool_arguments""",
    result="""gen_ai.tool.call.result ai.toolCall.result ai.toolCall.output
        gcp.vertex.agent.tool_response lk.function_tool.output lk.pii.function_tool.output
        tool_response""",
    failed="lk.function_tool.is_error",
    agent="gen_ai.agent.name lc_agent_name agent.name agent_name lk.agent_label graph.node.id",
    role="ls_agent_type",
    graph_node="langgraph_node",
    interrupted="lk.interrupted turn.was_interrupted interrupted",
    end_reason=" ".join(END_REASONS),
)
