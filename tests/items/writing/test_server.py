"""A writer on a server, played by a mock on this machine; and the scale proposed from its items."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

import traitlab as tl

ITEMS = {
    "parties": (
        "High: I love large parties.\nLow: I avoid crowded gatherings.\n"
        "High: I feel energised by being around people.\nLow: I prefer to spend my evenings alone."
    ),
    "talking": (
        "High: I start conversations with strangers.\nLow: I keep quiet in groups.\n"
        "High: I talk to a lot of different people.\nLow: I enjoy meeting new people."
    ),
}
SOCIABILITY = "Sociability: enjoying the company of other people"


def completion(text, reason="stop"):
    return json.dumps({"choices": [{"message": {"content": text}, "finish_reason": reason}]})


def obliging(asked):
    question = asked["messages"][-1]["content"]
    if "five signs" in question:
        return 200, completion("<think>a; b</think>Signs of sociability: parties; talking")
    return 200, completion(ITEMS["parties" if "such as parties" in question else "talking"])


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.received.append((self.headers, asked))
        if not (reply := self.server.behave(asked)):
            self.server.over.wait()
            return
        self.send_response(reply[0])
        self.send_header("Content-Type", "application/json")
        self.send_header("Location", "/elsewhere")
        self.send_header("Retry-After-Ms", "1")
        self.end_headers()
        self.wfile.write(reply[1].encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    for name in ("TRAITLAB_API_KEY", "TRAITLAB_API_TIMEOUT"):
        monkeypatch.delenv(name, raising=False)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as mock:
        mock.behave, mock.received, mock.over = obliging, [], threading.Event()
        mock.writer = f"big:70b@http://127.0.0.1:{mock.server_port}/v1"
        threading.Thread(target=mock.serve_forever, args=[0.01], daemon=True).start()
        yield mock
        mock.over.set()
        mock.shutdown()


def test_a_scale_has_a_third_reversed_from_all_facets_and_no_item_of_doubtful_key(server):
    proposal = tl.write_scale(SOCIABILITY, server.writer, n=3, facets=list(ITEMS), n_samples=8)
    assert sorted(proposal.scale["key"]) == [-1, 1, 1]
    assert set(proposal.scale["facet"]) == set(ITEMS) and set(proposal.scale["author"]) == {
        "machine"
    }
    assert "I enjoy meeting new people." not in set(proposal.pool["text"])
    assert len(proposal.ledger) == 8 and "3 proposed have a predicted alpha" in repr(proposal)


def test_a_users_example_is_not_proposed_back(server):
    example = "I love large parties."
    proposal = tl.write_scale(SOCIABILITY, server.writer, n=20, examples=[example], n_samples=8)
    assert example in set(proposal.ledger["text"]) - set(proposal.pool["text"])
    assert 0 < len(proposal.scale) == len(proposal.pool)


def test_the_key_goes_to_the_server_and_nowhere_else(server, monkeypatch, tmp_path):
    monkeypatch.setenv("TRAITLAB_API_KEY", "sesame")
    writer = tl.open_writer(server.writer)
    assert not server.received
    samples = tl.generate_items(writer, SOCIABILITY, 8)
    assert samples["facet"].tolist() == ["parties"] * 4 + ["talking"] * 4
    assert {(h["Authorization"], body["model"]) for h, body in server.received} == {
        ("Bearer sesame", "big:70b")
    }
    assert "sesame" not in samples.to_csv() + str(vars(writer))


def test_an_openai_account_is_not_given_to_another_server(server, monkeypatch):
    for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"OPENAI_{name}", "private")
    tl.generate_items(server.writer, SOCIABILITY, 4)
    assert not any("private" in str(headers) for headers, _ in server.received)


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        ((401, '{"error": {"message": "Bad key sesame"}}'), "refused.*TRAITLAB_API_KEY"),
        ((404, "{}"), "refused.*model's name"),
        ((429, "{}"), "refused.*quota"),
        ((500, "<html>" + "x" * 9000), "refused.*log"),
        ((307, "{}"), "refused"),
        (None, "did not answer in 0.3 s"),
        ((200, "<html>Welcome</html>"), "not as a chat server"),
        ((200, '{"choices": []}'), "not as a chat server"),
        ((200, "[1, 2]"), "not as a chat server"),
        ((200, completion(7)), "not as a chat server"),
        ((200, completion(None)), "no items"),
        ((200, completion("I cannot help with that.")), "no items"),
        ((200, completion("High: I love", "length")), "no items"),
    ],
)
def test_a_server_that_refuses_stalls_or_returns_rubbish(server, monkeypatch, reply, message):
    monkeypatch.setenv("TRAITLAB_API_KEY", "sesame")
    monkeypatch.setenv("TRAITLAB_API_TIMEOUT", "60" if reply else "0.3")
    server.behave = lambda _: reply
    with pytest.raises(tl.InputError, match=message) as caught:
        tl.generate_items(server.writer, SOCIABILITY, 4)
    assert "sesame" not in str(caught.value) and len(str(caught.value)) < 600
    assert caught.value.__context__ is None and len(server.received) <= 2


def test_a_server_that_has_stopped(server):
    server.shutdown()
    server.server_close()
    with pytest.raises(tl.InputError, match="cannot be reached"):
        tl.generate_items(server.writer, SOCIABILITY, 4)


@pytest.mark.parametrize(
    "writer",
    [
        "http://localhost:1/v1",
        "big@ftp://localhost/v1",
        "big@http://localhost:port/v1",
        "big@http://me:sesame@localhost/v1",
        "big@http://localhost/v1?key=sesame",
    ],
)
def test_a_bad_address_is_refused_without_being_repeated(writer):
    with pytest.raises(tl.InputError, match="address") as caught:
        tl.open_writer(writer)
    assert "sesame" not in str(caught.value)
