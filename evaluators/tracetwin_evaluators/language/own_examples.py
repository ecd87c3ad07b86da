"""The example sentences that a suite adds to the built-in ones, and the reader that knows them."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from hashlib import sha256
from itertools import groupby
from os import PathLike
from pathlib import Path

from tracetwin_evaluators.errors import InputError, file_errors
from tracetwin_evaluators.language.acts import (
    Act,
    LabelledSentence,
    Role,
    SentenceReader,
    default_reader,
    parse_examples,
)
from tracetwin_evaluators.language.acts.features import Tokens, tokens
from tracetwin_evaluators.language.acts.labels import with_broader
from tracetwin_evaluators.language.sentences import sentences

SUFFIX = ".txt"
_CODE = re.compile("[a-z]{2}")
_MOST_BYTES = 2_000_000
_FEWEST_FOR_A_LANGUAGE = 100
_WORDS = "[words]"
_SECTION = r"(?im)^\[{}\][ \t]*(?:\n|\Z)((?s:.*?))(?=^\[(?:agent|caller|words|values)\b|\Z)"
_WORDS_SECTION, _VALUES_SECTION = (re.compile(_SECTION.format(n)) for n in ("words", "values"))
_ByLanguage = tuple[tuple[str, str], ...]
_SPEAKERS: dict[Role, str] = {"assistant": "agent", "user": "caller"}


@dataclass(frozen=True)
class OwnExamples:
    """Equal for equal lessons, however they were ordered, commented or split among files."""

    texts: _ByLanguage = ()
    """The examples, written as one file for each language."""
    words: _ByLanguage = ()
    """The YAML of a language's last `[words]` section."""
    values: _ByLanguage = ()
    """Its last `[values]` section, with the heading."""

    @classmethod
    def read(cls, paths: Iterable[str | PathLike[str]]) -> "OwnExamples":
        """Raises `InputError`. Where two lines give one sentence, the later stands."""
        return _gathered((language_named_by(path), _text(path), path) for path in map(Path, paths))

    @classmethod
    def parse(cls, texts: Mapping[str, str]) -> "OwnExamples":
        """From what `as_written` gives. The path of an `InputError` is the language."""
        return _parsed(tuple(texts.items()))

    def as_written(self) -> dict[str, str]:
        texts = dict(self.texts)
        for code, section in (*((c, f"{_WORDS}\n{yaml}") for c, yaml in self.words), *self.values):
            texts[code] = texts.get(code, "") + section
        return texts

    def of(self, language: str) -> list[LabelledSentence]:
        return parse_examples(dict(self.texts).get(language, ""))

    def extended(self, language: str, lines: str) -> "OwnExamples":
        """As if these lines were added at the end of that language's last file."""
        return _parsed((*self.as_written().items(), (language, lines)))

    def rewritten(self, rewrite: Callable[[str], str]) -> "OwnExamples":
        """With each sentence changed, as for pseudonyms."""
        texts = (
            (code, _file_text(each._replace(text=rewrite(each.text)) for each in self.of(code)))
            for code, _ in self.texts
        )
        return OwnExamples(tuple(texts), self.words, self.values)

    def __bool__(self) -> bool:
        return bool(self.texts or self.words)

    def __or__(self, later: "OwnExamples") -> "OwnExamples":
        if self and later and self != later:
            return _parsed((*self.as_written().items(), *later.as_written().items()))
        return later or self

    @property
    def reader(self) -> SentenceReader:
        """Shared, as fitting takes time, and a reload or a case mostly brings the same examples."""
        return _shared_reader(self) if self.texts else default_reader()

    def new_reader(self) -> SentenceReader:
        return SentenceReader({code: self.of(code) for code, _ in self.texts})

    @property
    def version(self) -> str:
        return sha256(repr(self.texts).encode()).hexdigest()[:12]


_shared_reader = lru_cache(maxsize=16)(OwnExamples.new_reader)
NO_EXAMPLES = OwnExamples()


def language_named_by(path: Path) -> str:
    code = path.stem.rpartition(".")[2].lower()
    if not _CODE.fullmatch(code):
        cause = "a file of examples is named for its language, as in en.txt or clinic.es.txt"
        raise InputError(cause, path)
    return code


def heading(role: Role, acts: Act) -> str:
    """Such as `[caller agrees instructs]`, less the acts that others imply."""
    implied = [act for other in acts for act in with_broader(other) if act != other]
    names = [str(act.name).lower() for act in acts if act not in implied]
    return f"[{' '.join([_SPEAKERS[role], *names])}]"


def as_line(sentence: str) -> str:
    """On one line that is taken for no heading or comment. The reader sees no difference."""
    return " ".join(sentence.split()).lstrip("[# ")


def _text(path: Path) -> str:
    with file_errors(path):
        if path.stat().st_size > _MOST_BYTES:
            raise InputError(f"is larger than {_MOST_BYTES:,} bytes", path)
        try:
            return path.read_text(encoding="utf-8-sig")
        except UnicodeDecodeError as error:
            line = error.object.count(b"\n", 0, error.start) + 1
            raise InputError("is not UTF-8 text; save it as UTF-8", path, line) from None


@lru_cache(maxsize=16)
def _parsed(texts: _ByLanguage) -> OwnExamples:
    for code, _ in texts:
        if not _CODE.fullmatch(code):
            raise InputError("is no ISO 639-1 code, such as en or es", code)
    return _gathered((code, text, Path(code)) for code, text in texts)


def _gathered(files: Iterable[tuple[str, str, Path]]) -> OwnExamples:
    languages: dict[str, dict[tuple[Role, Tokens], LabelledSentence]] = {}
    places, words, values = {}, {}, {}
    for code, text, path in files:
        if section := _WORDS_SECTION.search(text):
            words[code] = _valid_words(section, path)
            text = _without(section)
        if section := _VALUES_SECTION.search(text):
            values[code] = _valid_values(section, code, path)
            text = _without(section)
        found = {(each.role, tokens(each.text)): each for each in _examples(text, path)}
        languages.setdefault(code, {}).update(found)
        places[code] = path
    for code, known in languages.items():
        if len(known) < _FEWEST_FOR_A_LANGUAGE and code not in default_reader().languages:
            cause = f'"{code}" is no built-in language, so it needs {_FEWEST_FOR_A_LANGUAGE}'
            raise InputError(f"{cause} examples, and has {len(known)}", places[code])
    texts = ((code, _file_text(known.values())) for code, known in languages.items() if known)
    return OwnExamples(*(tuple(sorted(each)) for each in (texts, words.items(), values.items())))


def _without(section: re.Match[str]) -> str:
    """Its text, in which the other lines keep their numbers."""
    return section.string.replace(section[0], "\n" * section[0].count("\n"), 1)


def _in_its_place(section: re.Match[str]) -> str:
    return "\n" * section.string.count("\n", 0, section.start(1)) + section[1]


def _valid_values(section: re.Match[str], code: str, path: Path) -> str:
    from tracetwin_evaluators.language.own_values import own_values

    if code in default_reader().languages:
        line = section.string.count("\n", 0, section.start()) + 1
        raise InputError("a built-in language has its [values] already", path, line)
    return own_values(_in_its_place(section), path)


def _valid_words(section: re.Match[str], path: Path) -> str:
    # Imported late: commands that only read traces don't load Pydantic.
    from tracetwin_evaluators.language.wording import own_wording

    own_wording(_in_its_place(section), path)
    return section[1].rstrip() + "\n"


def _examples(text: str, path: Path) -> list[LabelledSentence]:
    lines = [line.strip() for line in text.split("\n")]
    examples = parse_examples(text, path)
    for example in examples:
        # The reader looks up one sentence at a time, so such a line would silently never match.
        if len([each for each in sentences(example.text) if tokens(each)]) > 1:
            cause = "this is more than one sentence; put each on a line of its own"
            raise InputError(cause, path, lines.index(example.text) + 1)
    return examples


def _file_text(examples: Iterable[LabelledSentence]) -> str:
    lines = sorted((heading(each.role, each.acts), as_line(each.text)) for each in examples)
    groups = groupby(lines, key=lambda line: line[0])
    return "".join("\n".join([head, *(text for _, text in group), ""]) for head, group in groups)
