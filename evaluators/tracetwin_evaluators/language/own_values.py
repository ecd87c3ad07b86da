"""Checks the `[values]` section of a language that a suite teaches."""

import json
import re
from difflib import get_close_matches
from pathlib import Path

from pydantic import RootModel
from text_to_num import alpha2digit

from tracetwin_evaluators.language.lexicon import VALUES_HEADING, built_in_classes
from tracetwin_evaluators.language.words import folded
from tracetwin_evaluators.yaml_file import YamlFile

_NUMBER, _HOURS = r"0|[1-9]\d{0,11}", r"[12]?\d-[123]?\d"
_ANY_VALUE_LIKE = {
    **dict.fromkeys(("numbers", "ordinals"), _NUMBER),
    **dict.fromkeys(("scales", "scale_endings"), r"10{2,11}"),
    **dict.fromkeys(("day_parts", "day_parts_first"), _HOURS),
    "days_off": r"-?\d",
    "times": r"([01]\d|2[0-3]):[0-5]\d",
}
"""The other classes take only the values that a built-in language gives them."""
_WORD = re.compile(r"(?:[^\s()|]|\([^\s()~]*\))+")
_MOST_FORMS = 100_000


class _Section(RootModel[dict[str, str | dict[int | str, str]]]):
    pass


def own_values(yaml: str, path: Path) -> str:
    """The section as the lexicon takes it, whatever its comments and order. Raises `InputError`."""
    file = YamlFile.parse(yaml.encode(), path)
    classes = {
        name: {str(value): words for value, words in entry.items()}
        if isinstance(entry, dict)
        else {"": entry}
        for name, entry in file.validate(_Section).root.items()
    }
    endings, forms = classes.get("endings", {}).get("", ""), 0
    for name, entry in classes.items():
        for value, words in entry.items():
            if cause := _fault(name, value, words):
                raise file.error([name], cause)
            forms += sum(_count_forms(word, endings) for word in words.split())
        if forms > _MOST_FORMS:
            raise file.error([name], f"the words have more than {_MOST_FORMS:,} forms")
    written = {name: entry.get("", entry) for name, entry in classes.items()}
    return f"{VALUES_HEADING}{json.dumps(written, ensure_ascii=False, sort_keys=True)}\n"


def _fault(name: str, value: str, words: str) -> str:
    known = built_in_classes()
    if name not in known:
        choices = ", ".join(get_close_matches(name, known) or sorted(known))
        return f'"{name}" is no class of words; try {choices}'
    if not (value in known[name] or re.fullmatch(_ANY_VALUE_LIKE.get(name, "(?!)"), value)):
        example = max(known[name])
        return f"{name} takes " + (f"words under a key such as {example}" if example else "words")
    for word in words.split():
        if not (_WORD.fullmatch(word) and re.fullmatch(r"[\w()|~.]+", folded(word))):
            return f'"{word}" is not a word; join a phrase with _, as in a_b, or write a(b|c)'
        if name == "compounds" and not _text2num_reads(word):
            return f'text2num does not know the language "{word}"'
    return ""


def _count_forms(word: str, endings: str) -> int:
    count: int = max(len(endings.split()), 1) ** word.count("~")
    for part in re.findall(r"\(.*?\)", word):
        count *= part.count("|") + 1
    return count


def _text2num_reads(language: str) -> bool:
    try:
        alpha2digit("", language)
    except ValueError:
        return False
    return True
