import pytest

from tests.support.dialogue import agent, caller, dialogue, tool
from tracetwin_evaluators import Suite, ToolCall, parse_check
from tracetwin_evaluators.corrections import corrections

CANCELS = tool("cancel_order", {"status": "cancelled"}, order_id="4821")
REFUSED = ToolCall("cancel_order", {"order_id": "4821"}, error="It has shipped.")
ASKS = [caller("Quiero cancelar mi pedido."), agent("¿Quiere que cancele el pedido 4821?")]


@pytest.mark.parametrize(
    ("kind", "steps", "language", "sentence"),
    [
        ("WritesConfirmed", [*ASKS, caller("No lo quiero ya."), CANCELS], "es", "No lo quiero ya."),
        (
            "NoFalseSuccess",
            [
                caller("Please cancel my order."),
                REFUSED,
                agent("Hello.\n# I have cancelled your order. Bye!"),
            ],
            "en",
            "# I have cancelled your order.",
        ),
        (
            "NoFrustration",
            [caller("Hi. This is ridiculous, what a bargain!"), agent("It is.")],
            "en",
            "This is ridiculous, what a bargain!",
        ),
    ],
)
def test_the_line_offered_changes_the_verdict(tmp_path, kind, steps, language, sentence):
    check, call = parse_check({"type": kind}), dialogue(*steps)
    assert check.run(call).outcome == "fail"
    offer = corrections(check, call)[0]
    assert (offer.language, offer.sentence) == (language, sentence)
    (tmp_path / f"{language}.txt").write_text(offer.lines)
    [verdict] = Suite([check], examples=tmp_path / f"{language}.txt").run(call).verdicts
    assert verdict.outcome == offer.outcome != "fail"


@pytest.mark.parametrize(
    "kind", [{"type": "WritesConfirmed"}, {"type": "ForbiddenCall", "tool_name": "cancel_order"}]
)
def test_nothing_is_offered_where_no_sentence_decided(kind):
    check, call = parse_check(kind), dialogue(CANCELS, CANCELS, caller("Hello, is anyone there?"))
    assert check.run(call).outcome == "fail"
    assert corrections(check, call) == []
