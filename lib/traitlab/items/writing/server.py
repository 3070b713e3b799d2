"""A model on an OpenAI-compatible server, answering the requests of `instruction`.

It is sent constructs, the user's wishes for the items and our worked examples, and nothing else.
"""

import os
import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from traitlab.core.errors import InputError
from traitlab.core.progress import progress
from traitlab.items.writing.instruction import Request, without_system

if TYPE_CHECKING:
    from openai import OpenAI

KEY, PATIENCE = "TRAITLAB_API_KEY", "TRAITLAB_API_TIMEOUT"
_SECONDS = 120  # a local server may first have to load its model
_AT_ONCE = 4
_MOST_TOKENS = 2000  # room for a model that thinks aloud first
_EXAMPLE = "'llama3.3@http://localhost:11434/v1'"


def is_address(writer: object) -> bool:
    """Tell whether a writer's name means a server."""
    return isinstance(writer, str) and "://" in writer


def split_address(writer: str) -> tuple[str, str]:
    """Separate "model@address". No message repeats it, since it may hold a password."""
    found = re.fullmatch(r"(\S+?)@(https?://\S+)", writer.strip())
    try:
        if not found or "://" in found[1] or not (url := urlsplit(found[2])).hostname:
            raise ValueError
        _ = url.port
    except ValueError:
        raise InputError(f"Name a server's model and address as in {_EXAMPLE}.") from None
    if "@" in url.netloc or url.query:
        raise InputError(
            f"A server's address is kept in the ledger, so it may hold no password or query. Put "
            f"a key in the environment variable {KEY}."
        )
    return found[1], found[2]


def answer(writer: str, requests: Sequence[Request]) -> list[str]:
    """Put the requests to the server, a few at a time."""
    import openai

    model, url = split_address(writer)
    key = os.environ.get(KEY, "").strip()
    if not (key.isascii() and key.isprintable()):
        raise InputError(f"{KEY} holds characters that no key has. Set it again.")
    # Left to itself, the client would hand the user's OpenAI account to whichever server this is.
    private = dict.fromkeys(["OpenAI-Organization", "OpenAI-Project"], openai.omit)
    client = openai.OpenAI(
        base_url=url,
        api_key=key or "none",
        default_headers=private | {"Authorization": f"Bearer {key or 'none'}"},  # type: ignore[arg-type]
        timeout=_patience(),
        max_retries=1,
        http_client=openai.DefaultHttpxClient(follow_redirects=False),
    )
    try:
        with client, ThreadPoolExecutor(_AT_ONCE) as pool:
            ask = partial(_ask, client, model)
            first = ask(requests[0])  # alone, so that a server that fails is asked only once
            return [first, *progress(pool.map(ask, requests[1:]), "Writing", len(requests) - 1)]
    except openai.APITimeoutError:
        problem = f"did not answer in {_patience():g} s. Set {PATIENCE} to wait longer."
    except openai.APIConnectionError:
        problem = "cannot be reached. Check the address, and that the server is running."
    except openai.APIStatusError as error:
        said = " ".join(error.message.split())
        said = (said.replace(key, "[key]") if key else said)[:300]
        problem = f"refused ({said}). " + {
            401: f"Put its key in the environment variable {KEY}.",
            404: "Check the model's name, and whether the address should end in /v1.",
            429: "Wait, or check your quota.",
        }.get(error.status_code, "Check the model's name, the address and the server's log.")
    except openai.APIError, ValueError, TypeError, AttributeError, LookupError:
        problem = "answered, but not as a chat server does. Check that the address ends in /v1."
    raise InputError(f"The server at {url} {problem}")  # not chained: a cause could show the key


def _patience() -> float:
    try:
        if 0 < (seconds := float(os.environ.get(PATIENCE) or _SECONDS)) <= 86_400:
            return seconds
    except ValueError:
        pass
    raise InputError(f"Set {PATIENCE} to a number of seconds, such as {_SECONDS}.")


def _ask(client: OpenAI, model: str, request: Request) -> str:
    """Ask in words: few servers let a client begin the model's answer."""
    *earlier, question = without_system(request.turns)
    heading, _, start = request.opening.rpartition("\n")
    task = (
        f"{heading}\n\nWrite {request.lines} such items, one a line, High and Low in turns. Begin "
        "each line with 'High:' or 'Low:', and write nothing else."
        if request.lines > 1
        else f"Write one line only: '{start}' and five signs, with semicolons between them."
    )
    messages: Any = [*earlier, question | {"content": f"{question['content']}\n\n{task}"}]
    reply = client.chat.completions.create(
        model=model,
        messages=messages,
        temperature=request.temperature,
        seed=request.seed,
        max_completion_tokens=_MOST_TOKENS,
    ).choices[0]
    text = (reply.message.content or "").rpartition("</think>")[2]
    return text + "\n" * (reply.finish_reason != "length")
