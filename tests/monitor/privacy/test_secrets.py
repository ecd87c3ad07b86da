"""Each kind of secret, in a finished conversation and in spans that arrive one by one."""

import json
import re
from datetime import UTC, datetime

import msgspec
import pytest

from tests.support.traffic import phoenix_row, trace
from tracetwin.privacy.drafts import add_redacted
from tracetwin.privacy.redaction import Redactor
from tracetwin.privacy.settings import PrivacySettings
from tracetwin_connectors.assembly import Draft
from tracetwin_connectors.formats.phoenix import to_span

redactor = Redactor(PrivacySettings(), b"key")


def spans_of(*lines):
    """The agent and the caller take turns, and a dictionary is the arguments of a call."""
    messages, role = [{"role": "user", "content": "Hello, I need some help."}], "assistant"
    for at, line in enumerate(lines):
        if isinstance(line, dict):
            request = {"name": "submit", "arguments": json.dumps(line)}
            messages += [
                {"role": "assistant", "tool_calls": [{"id": str(at), "function": request}]},
                {"role": "tool", "tool_call_id": str(at), "content": "ok"},
            ]
        else:
            messages.append({"role": role, "content": line})
            role = "user" if role == "assistant" else "assistant"
    if role == "assistant":
        messages.append({"role": role, "content": "Thank you."})
    spans = trace({"id": "a", "messages": messages}, datetime(2026, 3, 9, tzinfo=UTC))
    return [to_span(phoenix_row(span)) for span in spans]


def as_it_was(spans):
    draft = Draft("a")
    draft.add(spans)
    return draft.assemble()


def drafts_of(spans):
    body = Draft("a").dump()
    for span in spans:
        draft = Draft.load(body)
        assert not add_redacted(redactor, draft, [span])
        yield (body := draft.dump())


def said(conversation):
    return str([getattr(step, "content", None) or step.args for step in conversation.steps])


ANSWERS = [
    ("swordfish", "What is your password?", "Sure, it's swordfish."),
    ("correct|horse|battery|staple", "Please say your passphrase.", "correct horse battery staple"),
    ("ember|quilt|orbit", "And the passphrase?", "ember, quilt, orbit", "Was that quilt?", "Yes"),
    ("0ub4|dor", "Could I have the password?", "Tr0ub4dor&3 and I want to cancel my order"),
    ("Waffles", "What was the name of your first pet?", "Waffles"),
    ("eight|two", "Please enter your PIN.", "uh four eight um two one"),
    ("eight|twenty", "Your PIN?", "four thousand eight hundred twenty one"),
    ("482|913", "I just texted you a code. What is it?", "Hold on.", "Take your time.", "482 913"),
    ("4821|4812", "What's your PIN?", "4821", "That didn't match. Try again?", "Oh, 4812."),
    ("A7K2", "Read me the verification code.", "A7K2P9"),
    ("1120", "May I have your Social Security number?", "078 05 1120"),
    ("0532|3704", "Which bank account should I use?", "DE89 3704 0044 0532 0130 00"),
    ("mariposa|azul", "¿Cuál es su contraseña?", "Es mariposa azul, creo."),
    ("sieben|neun", "Wie lautet Ihre Geheimzahl?", "sieben drei neun eins"),
    ("черника", "Назовите кодовое слово.", "Ну, черника."),
    ("girasole", "Qual è la sua password, per favore?", "girasole"),
    ("蓝色|老虎", "请问您的密码是什么？", "蓝色老虎"),
    ("٤٨٢١", "ما هو الرقم السري؟", "٤٨٢١"),
    ("739104", "Mikä on viestissä saamasi luku?", "Se on 739104."),
    ("4012|um 8888", "How can I help?", "Charge 4012 8888 um 8888 1881 please"),
    (
        "treble",
        "Hi",
        "five treble five five five five five five five five five four four four four",
    ),
    ("4012|8888", "What's the card number?", "4012 8888", "Go on.", "8888 1881"),
    ("4111 1111|41111111", "Card number?", "4111 1111 1111 1112"),
    ("737", "Hi", "Use 4012888888881881, 12/28, 737"),
    ("552019", "Hi", "The code you sent me is 552019"),
    ("7391", "Hi", "7391 is my PIN"),
    ("7391", "Hi", "Bitte ändern Sie meine PIN auf 7391."),
    ("velvet|walrus", "Hi", "my passphrase is velvet walrus tundra"),
    ("41111111", "Hi", "Pay now", {"card_number": "4111111111111112"}),
    ("s3cr", "Hi", "Log in", {"pwd": "s3cr et!", "url": "https://x.example/?q=s3cr%20et%21"}),
    ("s3cr", "Hi", "Log in", {"url": "https://x.example/login?user=a&password=s3cr%40t&b=1"}),
    ("a81f", "Hi", "Log in", {"token": "a81f0c2e", "note": "used a81f0c2e"}),
    ("a81f|dXNl", "Hi", "Go", {"Cookie": "sid=a81f0c2e77", "Authorization": "Basic dXNlcjpwdw=="}),
    ("a81f", "Hi", "Go", {"headers": [{"name": "X-Api-Key", "value": "a81f0c2e"}]}),
    ("a81f", "Hi", "Go", {"body": 'sent {"client_secret": "a81f0c2e"} twice'}),
    ("3041", "I'll need that four digit number you use at the ATM.", "3041"),
    ("cuatro|ocho", "Le mandé un mensaje. ¿Qué números aparecen?", "cuatro ocho dos uno nueve"),
    ("8820", "To confirm it's you, the last four of your social and your zip?", "8820, zip 60614"),
    ("anvil|moth", "Can you recite the recovery phrase?", "drizzle anvil", "Okay.", "moth cobalt"),
    ("quattro|otto", "Mi dica il PIN, per favore.", "quattro otto due uno"),
    ("5590", "Hi", "my pin number, the one for the debit card, is 5590"),
    ("zz81", "Hi", "Go", {"cmd": "curl -u bob:zz81kk -H 'Authorization: Token zz81aaaa99'"}),
    ("zz81", "Hi", "Go", {"credentials": {"key": "zz81aaaa99"}}),
    ("zz81", "Hi", "Go", {"cmd": "PGPASSWORD=zz81kk psql", "env": {"adminpwd": "zz81bb"}}),
    ("0210|7719", "Your routing and account number?", "routing 021000021, the account is 77190342"),
    ("7302|7320", "Your passcode?", "7302", "That didn't match, try again?", "oh sorry 7320"),
    ("308|457", "Hi", "308 457 is the code I was sent"),
    ("three|seven", "Hi", "three oh eight four five seven is the code"),
    ("Mango", "Hi", "login bob pw Mango7tree! does not work"),
    ("Mango", "Hi", "Go", {"element": "Password textbox", "text": "Mango tree"}),
    ("Mango", "Hi", "Go", {"selector": "input[name=pwd]", "value": "Mango tree"}),
    ("Ma9go", "Hi", "the creds are root / Ma9go!tree"),
    ("zz81", "Hi", "my token is zz81aaaa99bbbb77, and it fails"),
    ("zz81", "Hi", "Go", {"url": "https://x.example/?key=zz81aaaa99bbbb77&q=1"}),
    ("zz81", "Hi", "Go", {"cmd": "deploy --token zz81aaaa99bbbb77"}),
    ("7719", "Hi", "Go", {"accountNumber": "77190342", "sort_code": "20-45-11"}),
    ("Waffles", "Hi", "Go", {"question": "Your first pet's name?", "answer": "Waffles"}),
    ("three|seven", "What are the numbers in the text?", "three oh eight, four five seven"),
    ("Syrup", "Hi", "tried Maple$Syrup9 twice"),
    ("Pemberley", "What did you pick back then?", "Pemberley", "Thanks, you're verified.", "OK"),
    ("482", "Hi", "Go", {"security": "482"}),
    ("'915", "Hi", "Go", {"number": "6011000990139424", "back": "915"}),
    ("Zk81", "Hi", "Go", {"url": "https://x.example/reset?t=Zk81hQp2LmN04vXa9RtY"}),
    ("60427", "And what has come up there?", "It gave me 60427"),
    ("otterpond", "What did you go with in the end?", "otterpond31"),
    ("5512|9034", "Which account is the pension paid into?", "5512", "Go on.", "9034"),
    ("60427", "And what has come up there?", "60427", {"value": "60427"}),
    ("quince|fjord", "Read me the words on your backup card.", "quince fjord tundra marmot"),
    ("8305", "Hi", "The padlock is on 8305, if nobody is home."),
    ("kumquat", "Tell me more.", "kumquat", {"senha": "kumquat"}),
]


@pytest.mark.parametrize("case", ANSWERS, ids=lambda case: case[0])
def test_a_secret_is_in_no_stored_form(case):
    gone, *lines = case
    spans = spans_of(*lines)
    whole = redactor.conversation(as_it_was(spans))
    *_, body = drafts_of(spans)
    streamed = redactor.conversation(Draft.load(body).assemble())
    assert not re.search(gone, said(whole))
    assert not re.search(gone, body.decode())
    assert len(streamed.steps) == len(whole.steps)
    assert redactor.conversation(whole) == whole
    again = Draft.load(body)
    add_redacted(redactor, again, spans)
    assert not again.changed


def test_an_answer_is_never_in_a_draft_though_its_question_came_earlier():
    spans = spans_of("What is your password?", "swordfish", "Thanks. Is it swordfish?", "Yes.")
    root_first = [*spans[:2], spans[3], spans[2], *spans[4:]]
    for order in (spans, root_first):
        assert not any(b"swordfish" in body for body in drafts_of(order))


@pytest.mark.parametrize(
    "lines",
    [
        ("What is your password?", "I don't remember it. Can you reset it?"),
        ("Did you forget your password?", "Yes, I did, last week."),
        ("I have reset your password. Anything else?", "Change my flight to Denver."),
        ("Your password has been reset. Which flight was it?", "UA 1234 to Denver"),
        ("What's your order number?", "5510234"),
        ("Do you have a promo code?", "SAVE20"),
        ("What's your order number?", "5510", "Go on.", "2345"),
        ("And what has come up there?", "60427", {"kwh": 60427}),
        ("And what has come up there?", "sixty thousand"),
        ("What is the rent?", "1475"),
        ("In what city?", "In San Jose."),
        ("Hi", "I'm locked out of 1420 Alder Street."),
        ("Did you forget your password?", "Yes, I forgot it", "What's the coupon code?", "SAVE20"),
        ("Hi", "Look it up", {"commit": "d07d8e72fa65e232", "job": "x3N8bsn87U7"}),
        ("Hi", "My boarding pass is LH438A12, and the issue key is SHOP-1234."),
        ("Hi", "Go", {"question": "How do I set a PIN?", "answer": "Open the app and tap Cards."}),
        ("What is the confirmation code?", "KQ7T2M"),
        ("What are the last four digits of your card?", "1881"),
        ("Hi", "My password is expiring tomorrow, and the error code is 5003."),
        ("Hi", "List them", {"next_page_token": "a81f0c2e", "authorization": "approved"}),
    ],
)
def test_what_is_no_secret_stays(lines):
    conversation = as_it_was(spans_of(*lines))
    assert said(redactor.conversation(conversation)) == said(conversation)
    *_, body = drafts_of(spans_of(*lines))
    assert said(Draft.load(body).assemble()) == said(conversation)


def test_tags_and_a_user_id_are_redacted():
    spans = [
        msgspec.structs.replace(span, tags=["pin=4821"], user_id="078-05-1120")
        for span in spans_of("Hi", "Bye")
    ]
    *_, body = drafts_of(spans)
    whole = msgspec.json.encode(redactor.conversation(as_it_was(spans)))
    assert not re.search(b"4821|078-05", body + whole)
