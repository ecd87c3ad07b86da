"""Fits a language to its examples, and keeps the built-in languages ready fitted."""

from collections.abc import Iterable
from functools import cache
from hashlib import sha256
from pathlib import Path

from msgspec import Struct, msgpack

from tracetwin_evaluators.language.acts.drills import Lesson
from tracetwin_evaluators.language.acts.example_file import (
    LabelledSentence,
    read_examples,
    sentence_part,
)
from tracetwin_evaluators.language.acts.features import tokens
from tracetwin_evaluators.language.acts.identify import Vocabulary
from tracetwin_evaluators.language.acts.labels import ACTS_OF, Role
from tracetwin_evaluators.language.acts.model import ActModel

_HERE = Path(__file__).parent
EXAMPLES = _HERE.parent / "examples"
FITTED = _HERE / "fitted"
_FITTING_CODE = ("drills", "example_file", "features", "fitting", "identify", "labels", "model")


class Fitted(Struct):
    source: str
    """The digest of the examples and code that it came from."""
    vocabulary: Vocabulary
    models: dict[Role, bytes]


def lessons(examples: Iterable[LabelledSentence], role: Role) -> list[Lesson]:
    return [(tokens(each.text), int(each.acts)) for each in examples if each.role == role]


def fit(examples: list[LabelledSentence], source: str = "") -> Fitted:
    models = {}
    for role in ACTS_OF:
        model = ActModel(role, {})
        model.learn(lessons(examples, role))
        models[role] = model.to_bytes()
    return Fitted(source, Vocabulary.of([each.text for each in examples]), models)


@cache
def built_in() -> dict[str, Fitted]:
    files = sorted(FITTED.glob("*.bin"))
    return {file.stem: msgpack.decode(file.read_bytes(), type=Fitted) for file in files}


def digest(files: Iterable[Path]) -> str:
    texts = (sentence_part(file.read_text(encoding="utf-8")) for file in files)
    return sha256("\0".join(texts).encode()).hexdigest()[:16]


def source_of(examples: Path) -> str:
    return digest([examples, *(_HERE / f"{name}.py" for name in _FITTING_CODE)])


def stale() -> list[Path]:
    """The built-in example files whose weights are missing or out of date."""
    sources = {language: fitted.source for language, fitted in built_in().items()}
    files = sorted(EXAMPLES.glob("*.txt"))
    return [file for file in files if sources.get(file.stem) != source_of(file)]


def refit() -> None:
    for file in stale():
        fitted = fit(read_examples(file), source_of(file))
        (FITTED / f"{file.stem}.bin").write_bytes(msgpack.encode(fitted, order="deterministic"))
        print(f"fitted {file.name}")
