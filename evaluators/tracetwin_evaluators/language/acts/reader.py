"""Says which language a message is in, and what each of its sentences does."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache, cached_property, lru_cache
from hashlib import sha256
from itertools import repeat
from pathlib import Path

from tracetwin_evaluators.language.acts.example_file import LabelledSentence
from tracetwin_evaluators.language.acts.features import Tokens, tokens
from tracetwin_evaluators.language.acts.fitting import built_in, digest, lessons
from tracetwin_evaluators.language.acts.identify import Identifier, Vocabulary
from tracetwin_evaluators.language.acts.labels import ACTS_OF, Act, Role
from tracetwin_evaluators.language.acts.model import ActModel
from tracetwin_evaluators.language.acts.reading import Reading, Sentence
from tracetwin_evaluators.language.sentences import is_entry, sentences
from tracetwin_evaluators.secret_tokens import without_chance

_SURE, _POSSIBLE = 0.65, 0.25
_SWITCH = 1.5
"""How much more evidence another language needs than the conversation's own."""
_FOREIGN = -5.0
"""Evidence against the conversation's language that a few rare words don't reach."""
_SLIGHT = 0.5
_SAMPLED = 5
"""About how many messages tell a conversation's language. An odd stride hears both sides."""
_WINDOW = 40
"""In words. A longer sentence is read in overlapping parts, so that its length hides nothing."""
_NOTHING = Act(0)
_ANYTHING = {role: Act(sum(acts)) for role, acts in ACTS_OF.items()}
_as_acts = lru_cache(maxsize=4096)(Act)


class SentenceReader:
    """Examples, by ISO 639-1 code, add to a built-in language or teach a new one."""

    def __init__(self, examples: Mapping[str, Sequence[LabelledSentence]] | None = None) -> None:
        self._examples = {code: list(each) for code, each in sorted((examples or {}).items())}
        self._taught = {
            (each.role, _words(each.text)): each.acts
            for language in self._examples.values()
            for each in language
        }
        self._model = cache(self._load)
        self._sentence = lru_cache(maxsize=16384)(self.read_sentence)
        self._message = lru_cache(maxsize=4096)(self._read_message)

    def relabelled(self, example: LabelledSentence) -> "SentenceReader":
        """A reader that differs on this one sentence alone, and so needs no fitting."""
        other = SentenceReader()
        other._model, other._identifier = self._model, self._identifier
        other._taught = self._taught | {(example.role, _words(example.text)): example.acts}
        return other

    @property
    def languages(self) -> tuple[str, ...]:
        return self._identifier.languages

    @cached_property
    def version(self) -> str:
        """Changes with any example, and with the code that reads them."""
        here = Path(__file__).parent
        code = digest([*sorted(here.glob("*.py")), here.parent / "sentences.py"])
        sources = [fitted.source for fitted in built_in().values()]
        own = [(c, e.role, e.text, int(e.acts)) for c, es in self._examples.items() for e in es]
        return sha256(repr((code, sources, own)).encode()).hexdigest()[:12]

    def language_of(self, texts: Iterable[str]) -> str:
        """The main language of a conversation's messages, or "" if it is none that we know."""
        votes = dict.fromkeys(["", *self.languages], 0.0)
        every = list(texts)
        for evidence in map(self._evidence, every[:: len(every) // _SAMPLED | 1]):
            best = max(evidence)
            votes[self.languages[evidence.index(best)] if best > 0 else ""] += abs(best)
        winner = max(votes, key=votes.__getitem__)
        return winner if votes[winner] > _SLIGHT else ""

    def language_of_message(self, text: str, usual: str | None = None) -> str:
        """`usual` is the conversation's language, which holds unless the words say otherwise."""
        if usual == "":
            return ""
        evidence = dict(zip(self.languages, self._evidence(text), strict=True))
        best = max(evidence, key=evidence.__getitem__)
        if usual not in evidence:
            return best if evidence[best] > 0 else ""
        if evidence[best] > 0 and (
            evidence[best] > evidence[usual] + _SWITCH or evidence[usual] < 0
        ):
            return best
        return usual if evidence[usual] > _FOREIGN or self._mixture(text, usual) else ""

    def _mixture(self, text: str, usual: str | None) -> list[str]:
        """The language of each sentence, if the message moves between `usual` and others we know.

        As a whole, a bilingual greeting is in neither of its languages.
        """
        if not usual or max(self._evidence(text)) > 0:
            return []
        found = []
        for evidence in map(self._evidence, sentences(text)):
            if (best := max(evidence)) < -_SLIGHT:
                return []
            found.append(self.languages[evidence.index(best)] if best > _SLIGHT else "")
        is_mixed = usual in found and len({*found} - {""}) > 1
        return [each or usual for each in found] if is_mixed else []

    def read(self, text: str, role: Role, usual: str | None = None) -> Reading:
        """Reads one message. Give the conversation's language as `usual` where it is known."""
        return self._message(text, role, usual)

    def read_all(self, messages: Sequence[tuple[Role, str]]) -> list[Reading]:
        """Reads the messages of one conversation."""
        usual = self.language_of(text for _, text in messages)
        return [self._message(text, role, usual) for role, text in messages]

    def _read_message(self, text: str, role: Role, usual: str | None) -> Reading:
        language = self.language_of_message(text, usual)
        each = self._mixture(text, usual) or repeat(language)
        read = tuple(map(self._sentence, sentences(text), repeat(role), each))
        return Reading(language, read, *_all_acts(read))

    def read_sentence(self, text: str, role: Role, language: str) -> Sentence:
        """Reads one sentence in one of `languages`, or in an unknown one, given as empty."""
        if language and role == "assistant" and is_entry(text):
            return Sentence(text, _NOTHING, _NOTHING)
        words = _words(text)
        if self._taught and (taught := self._taught.get((role, words))) is not None:
            return Sentence(text, taught, taught)
        if not language:
            return Sentence(text, _NOTHING, _ANYTHING[role])
        model = self._model(language, role)
        if 0 < len(words) <= _WINDOW:
            return _scored(text, words, model)
        return Sentence(text, *_all_acts(_scored(text, part, model) for part in _windows(words)))

    def _evidence(self, text: str) -> list[float]:
        return self._identifier.evidence(without_chance(text))

    def _load(self, language: str, role: Role) -> ActModel:
        fitted = built_in().get(language)
        model = ActModel.from_bytes(role, fitted.models[role]) if fitted else ActModel(role, {})
        if own := lessons(self._examples.get(language, ()), role):
            model.learn(own)
        return model

    @cached_property
    def _identifier(self) -> Identifier:
        vocabularies = {code: fitted.vocabulary for code, fitted in built_in().items()}
        for code, examples in self._examples.items():
            own = Vocabulary.of([each.text for each in examples])
            vocabularies[code] = own.joined(vocabularies[code]) if code in vocabularies else own
        return Identifier(vocabularies)


@cache
def default_reader() -> SentenceReader:
    """The reader of the built-in languages, whose caches the whole process shares."""
    return SentenceReader()


def _scored(text: str, words: Tokens, model: ActModel) -> Sentence:
    evidence = model.evidence(words)
    possible = model.likelier_than(_POSSIBLE, evidence, len(words))
    return Sentence(text, possible and model.likelier_than(_SURE, evidence, len(words)), possible)


def _all_acts(read: Iterable[Sentence]) -> tuple[Act, Act]:
    """What any of them surely does, and may do."""
    sure = possible = 0
    for sentence in read:
        sure, possible = int.__or__(sure, sentence.acts), int.__or__(possible, sentence.possible)
    return _as_acts(sure), _as_acts(possible)


def _words(text: str) -> Tokens:
    return tokens(without_chance(text))


def _windows(words: Tokens) -> list[Tokens]:
    starts = range(0, max(len(words) - _WINDOW // 2, 1), _WINDOW // 2)
    return [words[start : start + _WINDOW] for start in starts] if words else []
