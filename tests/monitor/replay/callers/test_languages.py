"""A caller follows an agent that asks in other words, and answers in the call's language."""

import pytest

from tests.evaluators.language.test_own_examples import finnish
from tests.monitor.replay.callers.test_goal import case as case_on_monday
from tests.monitor.replay.callers.test_recorded import talk
from tests.support.dialogue import agent, caller, dialogue, tool
from tests.support.replaying import POLICY, case_of, python_agent, replay
from tracetwin.replay.cases.case import Case, case_from_conversation

# What the caller opens with, the recorded question and its answer, and the agent's last words.
RECORDED = {
    "es": (
        "Hola, quiero dar parte de un accidente que tuve ayer.",
        "¿Cuál es su número de póliza?",
        "Es la POL-1234.",
        "Su reclamación ha quedado registrada. Adiós.",
    ),
    "pt": (
        "Olá, quero comunicar um acidente que tive ontem.",
        "Qual é o número da sua apólice?",
        "É a POL-1234.",
        "O seu sinistro foi registrado. Até logo.",
    ),
    "fr": (
        "Bonjour, je veux déclarer un accident que j'ai eu hier.",
        "Quel est votre numéro de contrat ?",
        "C'est le POL-1234.",
        "Votre sinistre est enregistré. Au revoir.",
    ),
    "de": (
        "Hallo, ich hatte gestern einen Unfall und möchte ihn melden.",
        "Wie lautet Ihre Versicherungsnummer?",
        "Das ist die POL-1234.",
        "Ihr Schaden ist aufgenommen. Auf Wiederhören.",
    ),
    "ru": (
        "Здравствуйте, я вчера попал в аварию и хочу оформить заявление.",
        "Какой у вас номер полиса?",
        "Это POL-1234.",
        "Ваше заявление оформлено. До свидания.",
    ),
}
# When it happened, the policy, the date of birth, whether to go ahead, and what nobody knows.
REWORDED = {
    "es": (
        "¿Cuándo ocurrió?",
        "Necesito el número de la póliza, por favor.",
        "¿Me indica su fecha de nacimiento?",
        "¿Quiere que registre la reclamación?",
        "¿De qué color es el coche?",
    ),
    "pt": (
        "Quando aconteceu?",
        "Preciso do número da apólice, por favor.",
        "Pode informar a sua data de nascimento?",
        "Quer que eu registre o sinistro?",
        "Qual é a cor do carro?",
    ),
    "fr": (
        "Quand est-ce arrivé ?",
        "Il me faut le numéro de votre contrat.",
        "Pouvez-vous m'indiquer votre date de naissance ?",
        "Voulez-vous que j'enregistre le sinistre ?",
        "Quelle est la couleur de la voiture ?",
    ),
    "de": (
        "Wann ist das passiert?",
        "Bitte nennen Sie mir die Policennummer.",
        "Wie ist Ihr Geburtsdatum?",
        "Soll ich den Schaden aufnehmen?",
        "Welche Farbe hat das Auto?",
    ),
    "ru": (
        "Когда это произошло?",
        "Назовите, пожалуйста, номер вашего полиса.",
        "Подскажите вашу дату рождения.",
        "Оформить заявление?",
        "Какого цвета машина?",
    ),
}
# How the caller gives the date of birth, says yes, and admits not knowing.
STOCK = {
    "es": ("Mi fecha de nacimiento", "Sí,", "Lo siento"),
    "pt": ("Minha data de nascimento", "Sim,", "Desculpe"),
    "fr": ("Ma date de naissance", "Oui,", "Désolé"),
    "de": ("Mein Geburtsdatum", "Ja,", "Tut mir leid"),
    "ru": ("Моя дата рождения", "Да,", "Извините"),
}
# The opening, the recorded offer, and the pick by its place.
BOOKED = {
    "pt": (
        "Olá, quero marcar uma consulta na quinta-feira.",
        "Tenho quinta-feira às 10:00 ou às 16:00. Qual prefere?",
        "A segunda opção.",
    ),
    "fr": (
        "Bonjour, je voudrais prendre rendez-vous jeudi.",
        "J'ai jeudi à 10h00 ou à 16h00. Lequel préférez-vous ?",
        "Le deuxième.",
    ),
    "de": (
        "Hallo, ich möchte einen Termin am Donnerstag vereinbaren.",
        "Ich habe Donnerstag um 10 Uhr oder um 16 Uhr. Welchen möchten Sie?",
        "Den zweiten.",
    ),
    "ru": (
        "Здравствуйте, я хочу записаться на приём в четверг.",
        "Есть четверг в 10:00 или в 16:00. Какое время вам подходит?",
        "Второй вариант.",
    ),
}
# An offer of two times, and a read-back of one.
OFFERED = {
    "pt": ("Prefere quinta-feira às {}:00 ou quinta-feira às {}:00?", "Então, às {}:00. Correto?"),
    "fr": ("Préférez-vous jeudi à {}h00 ou jeudi à {}h00 ?", "Donc à {}h00, c'est bien ça ?"),
    "de": (
        "Möchten Sie Donnerstag um {} Uhr oder Donnerstag um {} Uhr?",
        "Also um {} Uhr. Ist das richtig?",
    ),
    "ru": ("Вам удобнее в четверг в {}:00 или в четверг в {}:00?", "Итак, в {}:00. Всё верно?"),
}
CAREFUL = """
def build():
    questions = iter({questions!r})
    def respond(text):
        if "POL-1234" in text:
            lookup_policy("POL-1234")
        if question := next(questions, None):
            return question
        assert text.startswith({yes!r})
        file_fnol_claim(policy_number="POL-1234")
        return {done!r}
    return respond
"""


def recorded(language):
    opening, question, answer, done = RECORDED[language]
    filed = tool("file_fnol_claim", {"claim_id": "CLM-9"}, policy_number="POL-1234")
    return dialogue(caller(opening), agent(question), caller(answer), filed, agent(done))


@pytest.mark.parametrize("language", RECORDED)
def test_it_answers_new_questions_in_the_language_of_the_call(language):
    case = case_from_conversation(recorded(language))
    replies, _ = talk(*REWORDED[language], case=case, facts={"date of birth": "1984-03-17"})
    when, policy, *stock = replies
    assert when.lower().strip(".") in RECORDED[language][0].lower()
    assert "POL-1234" in policy
    assert [r[: len(s)] for r, s in zip(stock, STOCK[language], strict=True)] == [*STOCK[language]]


@pytest.mark.parametrize("language", BOOKED)
@pytest.mark.parametrize(("hours", "taken"), [((16, 11), 16), ((11, 17), 17), ((17, 11), 17)])
def test_it_chooses_among_new_options_and_holds_to_its_choice(language, hours, taken):
    opening, recorded_offer, pick = BOOKED[language]
    booked = tool("book_visit", {}, start="2026-03-12T16:00")
    case = case_on_monday(caller(opening), agent(recorded_offer), caller(pick), booked)
    offer, read_back = OFFERED[language]
    messages = offer.format(*hours), read_back.format(11), read_back.format(taken)
    (choice, correction, yes), report = talk(*messages, case=case)
    assert [each.origin for each in report.utterances[1:3]] == ["chosen", "corrected"]
    assert all(str(taken) in reply and "11" not in reply for reply in (choice, correction))
    assert yes.startswith(STOCK[language][1])


@pytest.mark.parametrize("language", ["es", "ru"])
def test_a_fix_that_asks_in_other_words_is_proved(tmp_path, language):
    when, policy, _, go_ahead, _ = REWORDED[language]
    yes, done = STOCK[language][1], RECORDED[language][3]
    code = CAREFUL.format(questions=[when, policy, go_ahead], yes=yes, done=done)
    result = replay(python_agent(tmp_path, code), case_of(recorded(language)))
    attempt = result.worst_attempt
    assert (attempt.outcome, attempt.caller.ending) == ("passed", "finished"), attempt.reason
    assert dict(attempt.conversation.calls("lookup_policy")).popitem()[1].result == POLICY


@pytest.mark.parametrize(
    ("said", "facts"),
    [
        ("Me llamo Ana Ruiz y mi número de pedido es AB-48213.", {"número de pedido", "name"}),
        (
            "Здравствуйте, меня зовут Анна Петрова. Мой номер заказа 48213.",
            {"номер заказа", "name"},
        ),
    ],
)
def test_a_profile_holds_what_the_caller_named(said, facts):
    assert case_from_conversation(dialogue(caller(said))).caller.facts.keys() == facts


def test_an_agent_that_says_why_it_calls_makes_the_call_outbound():
    def direction(opening):
        return case_from_conversation(dialogue(agent(opening), caller("Sí, dígame."))).direction

    assert direction("Hola, le llamo de la farmacia por su receta.") == "outbound"
    assert direction("Gracias por llamar a la farmacia. ¿En qué puedo ayudarle?") == "inbound"


def test_noise_is_in_the_language_of_the_call():
    case = case_from_conversation(recorded("es"))
    runs = (talk(RECORDED["es"][1], case=case, noise=1, seed=seed)[0][0] for seed in range(80))
    assert any("uno dos tres cuatro" in said for said in runs)


@pytest.mark.parametrize(
    ("words", "yes"), [("", "Kyllä kiitos, otan"), ("[words]\nsays: {go_ahead: Joo.}\n", "Joo.")]
)
def test_a_suites_own_language_gives_the_caller_its_lines(words, yes):
    profile = {"objective": "Haluaisin varata huoneen huomenna."}
    case = Case(id="fi", caller=profile, examples={"fi": finnish() + words})
    assert talk("Varaanko teille huoneen?", case=case)[0][0].startswith(yes)
