"""Reading and writing the lines of a rules file."""

import difflib
import os
import re
from collections.abc import Sequence
from pathlib import Path

import attrs

from core.data import Class
from core.errors import ConfigError
from core.io.text import read_text
from core.limits import MAX_RULES
from core.rules.rules import DIRECTED, RELATIONS, Rule, Rules, contradiction

Source = str | Path | Sequence[str] | None  # a file, or the lines themselves

_NAME = r""""[^"]+"|'[^']+'|[^"#]+?"""
_END = r"[.;,]? ?(?:#.*)?"
_PAIR = re.compile(
    rf"({_NAME}) (never|always) ({'|'.join(RELATIONS)}) ({_NAME}){_END}", re.IGNORECASE
)
_COUNT = re.compile(rf"at most ([0-9]{{1,9}}) ({_NAME}){_END}", re.IGNORECASE)
_FILE_NAME = re.compile(r"\S+|[^\n#]*\.\w{1,5}")
_STRAIGHT = str.maketrans("\u201c\u201d\u201e\u2018\u2019", '"""\'\'')
_LONGEST_LINE = 1_000


def read_rules(source: Source, classes: Sequence[Class]) -> Rules:
    """Raises `ConfigError`, with the line, for a mistake or for rules that cannot all hold."""
    if source is None:
        return Rules()
    if isinstance(source, str) and not (_FILE_NAME.fullmatch(source) or os.path.isfile(source)):  # noqa: PTH113
        source = source.splitlines()
    name, items = "rules", []
    if isinstance(source, str | Path):
        name, source = str(source), read_text(Path(source).expanduser()).splitlines()
    for number, line in enumerate(source, 1):
        try:
            if (line := _plain(line)) and not line.startswith("#"):
                items.append(attrs.evolve(_parsed(line, classes), line=number))
            if len(items) > MAX_RULES:
                raise ConfigError(f"the limit is {MAX_RULES:,} rules.")
        except ConfigError as error:
            raise ConfigError(f"{name}, line {number}: {error}") from None
    if clash := sorted(contradiction(items, len(classes)), key=lambda rule: rule.line):
        verb = "cannot all hold" if len(clash) > 1 else "cannot hold"
        raise ConfigError(f"{name}: {' and '.join(map(str, clash))} {verb}.")
    return Rules(tuple(dict.fromkeys(items)), len(classes))


def worded(rule: Rule, classes: Sequence[Class]) -> str:
    """A line that reads back as this rule."""
    subject, other = (_spelled(classes, at) for at in (rule.subject, rule.other))
    if rule.kind == "at most":
        return f"at most {rule.count} {subject}"
    return f"{subject} {rule.kind} {rule.relation} {other}"


def _parsed(line: str, classes: Sequence[Class]) -> Rule:
    if found := _COUNT.fullmatch(line[:_LONGEST_LINE]):
        rule = Rule("at most", _position(found[2], classes), count=int(found[1]))
    elif found := _PAIR.fullmatch(line[:_LONGEST_LINE]):
        subject, other = (_position(found[at], classes) for at in (1, 4))
        kind, relation = found[2].lower(), found[3].lower()
        if subject == other and relation not in RELATIONS[DIRECTED]:
            raise ConfigError(f"'{relation}' needs two different classes.")
        rule = Rule("never" if kind == "never" else "always", subject, relation, other)
    else:
        raise ConfigError(
            f"'{line[:80]}' is not a rule. Write 'A never RELATION B', 'A always RELATION B' or "
            f"'at most 2 A'. The relations are: {', '.join(RELATIONS)}."
        )
    return attrs.evolve(rule, text=worded(rule, classes))


def _position(word: str, classes: Sequence[Class]) -> int:
    """By exact name, else in any letter case, else by id."""
    word = word[1:-1] if len(word) > 2 and word[0] == word[-1] in "\"'" else word
    names = [_plain(kind.name) for kind in classes]
    folded = [name.casefold() for name in names]
    ids = [str(kind.id) for kind in classes]
    for wanted, known in ((word, names), (word.casefold(), folded), (word, ids)):
        if known.count(wanted) == 1:
            return known.index(wanted)
    nearest = folded.index(difflib.get_close_matches(word.casefold(), folded, 1, 0)[0])
    hint = " Name the classes with classes=." if names == ids else ""
    raise ConfigError(f"there is no class '{word}'. The nearest is '{names[nearest]}'.{hint}")


def _spelled(classes: Sequence[Class], position: int) -> str:
    name = _plain(classes[position].name)
    if re.fullmatch(r"[\w-]+", name):
        return name
    quote = next((mark for mark in "\"'" if mark not in name), None)
    return f"{quote}{name}{quote}" if quote else str(classes[position].id)


def _plain(text: str) -> str:
    return " ".join(text.translate(_STRAIGHT).split())
