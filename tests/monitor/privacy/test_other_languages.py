import pytest

from tracetwin.privacy.pseudonyms import Pseudonymiser
from tracetwin.privacy.redaction import Redactor
from tracetwin.privacy.settings import PrivacySettings
from tracetwin_evaluators.language.calendar import Day, date_mentions
from tracetwin_evaluators.language.digits import digits_in, say_digits
from tracetwin_evaluators.language.lexicon import languages

CARD = "4539578763621486"


@pytest.mark.parametrize("language", languages())
def test_a_card_that_is_read_out_is_redacted_in_the_same_language(language):
    redacted = Redactor(PrivacySettings(), b"k").scrub(say_digits(CARD, language))
    digits = digits_in(redacted)
    assert (len(digits), digits[:4]) == (len(CARD), "9999")
    assert redacted == say_digits(digits, language)


@pytest.mark.parametrize("said", ["12 de marzo de 1963", "12. März 1963", "12-го марта 1963"])
def test_a_birth_date_is_replaced_by_another_date(said):
    message = {"role": "user", "content": f"DOB: {said}"}
    (found,) = date_mentions(Pseudonymiser(b"k").replace(message)["content"])
    assert found.readings[0] != Day(1963, 3, 12)
