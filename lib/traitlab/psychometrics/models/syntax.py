"""lavaan's model syntax, as far as factor models and regressions among factors need it."""

import re
from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace

from traitlab.core.errors import InputError

_OPERATORS = ("=~", "~~", "~")
_UNSUPPORTED = {
    "~*~": "a scale factor",
    "<~": "a composite",
    ":=": "a defined parameter",
    "==": "a constraint (to make parameters equal, give them one label)",
    "|": "a threshold",
    "<": "an inequality constraint",
    ">": "an inequality constraint",
    ":": "a group, level or interaction",
    "%": "an exploratory block",
    "?": "a starting value",
    "=": "an assignment (a factor is defined with =~)",
}
_SYMBOLS = "|".join(
    map(re.escape, sorted([*_OPERATORS, *_UNSUPPORTED, "+", "*", ";", "\n"], key=len, reverse=True))
)
_RESERVED = re.compile(rf"{_SYMBOLS}|[#!`\"'()\r]|^\s|\s$|^$")
_NUMBER = re.compile(r"\(?\s*([-−]?)\s*((?:\d+\.?\d*|\.\d+)(?:[eE]-?\d+)?)\s*\)?")
_LABEL = re.compile(r"[^\W\d][\w.]*")


@dataclass(frozen=True)
class Term:
    """One `lhs op rhs` of a model. `value` is set if fixed, and `freed` if marked `NA*`."""

    lhs: str
    op: str
    rhs: str
    label: str = ""
    value: float | None = None
    freed: bool = False

    @property
    def key(self) -> tuple[str, ...]:
        """What identifies the parameter; `a ~~ b` is `b ~~ a`."""
        ends = (self.lhs, self.rhs)
        return (self.op, *(sorted(ends) if self.op == "~~" else ends))

    def __str__(self) -> str:
        return f"{self.lhs} {self.op} {self.rhs}".rstrip()


@dataclass(frozen=True)
class _Token:
    text: str
    is_name: bool


def measurement_model(factors: Mapping[str, Iterable[Hashable]]) -> str:
    """Write the syntax in which each factor is measured by its items, quoting odd names."""

    def quoted(name: Hashable) -> str:
        text = str(name)
        return "`" + text.replace("`", "``") + "`" if _RESERVED.search(text) else text

    return "\n".join(
        f"{quoted(factor)} =~ {' + '.join(map(quoted, items))}" for factor, items in factors.items()
    )


def parse(model: str, columns: Iterable[str]) -> list[Term]:
    """Read `model`, in which any of `columns` may stand as it is or between backticks."""
    if not isinstance(model, str):
        raise InputError(
            f"The model must be lavaan syntax in a string, such as 'F =~ a + b + c', not a "
            f"{type(model).__name__}. It comes first: `cfa(model, answers)`."
        )
    mentions: dict[Hashable, list[Term]] = {}
    for statement in _statements(_tokens(model, columns)):
        for term in _terms(statement):
            mentions.setdefault(term.key, []).append(term)
    return [_merged(terms) for terms in mentions.values()]


def _merged(terms: list[Term]) -> Term:
    """Combine the mentions of one parameter, as in `NA*x + a*x`."""
    labels = {term.label for term in terms} - {""}
    values = {term.value for term in terms} - {None}
    freed = any(term.freed for term in terms)
    if len(labels) > 1 or len(values) + freed > 1:
        raise InputError(f"'{terms[0]}' is given conflicting values or labels. Keep one of them.")
    label, value = next(iter(labels), ""), next(iter(values), None)
    return replace(terms[0], label=label, value=value, freed=freed)


def _tokens(model: str, columns: Iterable[str]) -> Iterator[_Token]:
    # Names that hold a symbol are recognised whole, before the symbol can split them.
    names = set(columns)
    odd = sorted(name for name in names if _RESERVED.search(name) and _stands_bare(name, names))
    known = "|".join(map(re.escape, sorted(odd, key=len, reverse=True))) or "(?!)"
    pattern = re.compile(
        rf"[^\S\n]*(?:(?P<known>{known})(?=[^\S\n]*(?:{_SYMBOLS}|[#!]|$))"
        r"|[#!].*|`(?P<ticked>(?:[^`]|``)*)`|\"(?P<double>[^\"\n]*)\"|'(?P<single>[^'\n]*)'"
        r"|(?P<spaced>=[^\S\n]+~|~[^\S\n]+~)"
        rf"|(?P<symbol>{_SYMBOLS})|(?P<plain>(?:\([^()\n]*\)|(?!{_SYMBOLS})[^#!])+))"
    )
    for match in pattern.finditer(model.replace("\r\n", "\n").replace("˜", "~")):
        kind = match.lastgroup
        if kind in ("symbol", "spaced"):
            yield _Token(match[kind].replace(" ", "").replace("\t", ""), is_name=False)
        elif kind == "plain" and match[kind].strip():
            yield _Token(match[kind].strip(), is_name=True)
        elif kind and kind != "plain":
            text = match[kind]
            yield _Token(text.replace("``", "`") if kind == "ticked" else text, is_name=True)


def _stands_bare(name: str, columns: set[str]) -> bool:
    """Whether `name` can mean only itself; `a+b` cannot if `a` and `b` are columns too."""
    parts = {part.strip() for part in re.split(_SYMBOLS, name)}
    is_formula = parts != {name} and parts <= columns
    return name == name.strip() and bool(re.match(r"[^`]*\w", name)) and not is_formula


def _split(tokens: Iterable[_Token], *symbols: str) -> list[list[_Token]]:
    """Split at each of `symbols`, keeping empty parts."""
    parts: list[list[_Token]] = [[]]
    for token in tokens:
        if not token.is_name and token.text in symbols:
            parts.append([])
        else:
            parts[-1].append(token)
    return parts


def _statements(tokens: Iterable[_Token]) -> list[list[_Token]]:
    """Join each line to the one before it if a symbol stands at the break."""
    statements: list[list[_Token]] = []
    for line in filter(None, _split(tokens, "\n", ";")):
        if statements and not (statements[-1][-1].is_name and line[0].is_name):
            statements[-1] += line
        else:
            statements.append(line)
    return statements


def _terms(tokens: list[_Token]) -> Iterator[Term]:
    line = " ".join(token.text for token in tokens)
    symbols = [token.text for token in tokens if not token.is_name]
    if unsupported := [symbol for symbol in symbols if symbol in _UNSUPPORTED]:
        raise InputError(
            f"The operator {unsupported[0]!r} in {line!r}, {_UNSUPPORTED[unsupported[0]]}, is not "
            "supported. Use only =~, ~~ and ~, or fit this model in lavaan."
        )
    operators = [symbol for symbol in symbols if symbol in _OPERATORS]
    sides = [
        [_split(part, "*") for part in _split(side, "+")] for side in _split(tokens, *_OPERATORS)
    ]
    if len(operators) != 1 or any(len(word) != 1 for s in sides for part in s for word in part):
        raise InputError(
            f"The line {line!r} cannot be read. Write each statement as 'F =~ a + b + c' or "
            "'F ~ G' on its own line, with a name on both sides of every + and *."
        )
    left, right = ([[word.text for (word,) in part] for part in side] for side in sides)
    for *misplaced, lhs in left:
        if misplaced:
            raise InputError(
                f"The modifier {misplaced[0]!r} on the left of {line!r} is not supported. "
                "Put values and labels on the right."
            )
        for *modifiers, rhs in right:
            term = Term(lhs, operators[0], rhs)
            if (term.op, rhs) == ("~", "1"):
                raise InputError(
                    f"The intercept in {line!r} is not supported. Intercepts are added where they "
                    "are needed; to compare groups' means, use `invariance`."
                )
            yield from [_modified(term, modifier) for modifier in modifiers] or [term]


def _modified(term: Term, modifier: str) -> Term:
    if modifier == "NA":
        return replace(term, freed=True)
    if number := _NUMBER.fullmatch(modifier):
        return replace(term, value=float(number[2]) * (-1 if number[1] else 1))
    if _LABEL.fullmatch(modifier):
        return replace(term, label=modifier)
    raise InputError(
        f"The modifier {modifier!r} on {term.rhs!r} is not supported. Use a number to fix the "
        "parameter, NA to free it, or a label to make it equal to others."
    )
