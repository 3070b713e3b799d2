"""The form in which the predictor reads items and the names of constructs."""

import re

# Item pools print statements without their subject: "Am the life of the party."
_STEM = re.compile(
    r"(Am|Have|Feel|Get|Like|Love|Dislike|Hate|Enjoy|Prefer|Believe|Think|Know|Find|Try|Tend|Make"
    r"|Take|Keep|Let|Worry|Want|Need|Avoid|Can|Can't|Cannot|Do|Don't|Would|Seldom|Rarely|Often"
    r"|Never|Always) (?!I\b|you\b)"
)


def as_sentence(text: str) -> str:
    """Even out what should not matter: spacing, quotes, capitals, the "I" and the full stop."""
    text = " ".join(text.replace("’", "'").split())
    text = text.capitalize() if text.isupper() else text[0].upper() + text[1:]
    text = re.sub(r"\bi\b(?!\.e)", "I", text)
    if _STEM.match(text) and not text.endswith("?"):
        text = f"I {text[0].lower()}{text[1:]}"
    return text + "." if text[-1].isalnum() else text


def construct_prompt(name: str, definition: str = "") -> str:
    """Word a construct as the predictor saw constructs in training."""
    described = f"{name.lower()}, {definition}" if definition.strip() else name.lower()
    return as_sentence(f"Trait: {described}")


def fold(text: str) -> str:
    """Reduce a text to its letters and digits, so that two spellings of one item match."""
    return re.sub(r"\W", "", as_sentence(text).casefold().removeprefix("i "))
