"""The server on a shared machine, and users' text in what the viewer writes."""

import os
import random
import re
import stat
from pathlib import Path
from xml.etree import ElementTree

import pytest

from running import wait_for
from viewing import SANITIZED, data_of, record_markup, serve

pytestmark = pytest.mark.computing

ELEMENT = "</script><img src=x onerror=alert(1)>&amp;"


@pytest.fixture(scope="module")
def run(new_sonde):
    return record_markup(new_sonde())


@pytest.fixture(scope="module")
def server(run):
    with serve(run.sonde, run.name, program=SANITIZED) as started:
        yield started
        assert started.ask("info")["about"]["runs"]["rows"], "it goes on"


def test_it_listens_on_loopback_only(server):
    lines = [
        line.split()
        for name in ("tcp", "tcp6")
        if (table := Path(f"/proc/net/{name}")).exists()
        for line in table.read_text().splitlines()
    ]
    listening = [
        words[1] for words in lines if words[3] == "0A" and words[1].endswith(f":{server.port:04X}")
    ]
    assert listening == [f"0100007F:{server.port:04X}"]


@pytest.mark.parametrize("path", ["/", "/api/info", "/api/table", "/nothing"])
def test_everything_needs_the_token(server, path):
    wrong = server.token[:-1] + ("1" if server.token[-1] == "0" else "0")
    for query in ("", "?token=", "?token", f"?token={wrong}", f"?token={server.token[:-1]}"):
        status, _, body = server.get(path + query)
        assert status == 403 and "token" in body and server.token not in body


def test_each_start_has_its_own_token(run, server):
    with serve(run.sonde, run.name, user="user") as other:
        assert other.token != server.token
        assert other.get(f"/?token={server.token}")[0] == 403
        assert other.get(f"/?token={other.token}")[0] == 200


@pytest.mark.parametrize(
    "headers, status",
    [
        ({"Host": "localhost:9"}, 200),  # the other end of a tunnel
        ({"Host": "127.0.0.1:9", "Origin": "http://127.0.0.1:9"}, 200),
        ({"Host": "[::1]:9"}, 200),
        ({"Host": None}, 400),
        ({"Host": "example.invalid"}, 403),
        ({"Host": "localhost.example.invalid"}, 403),
        ({"Host": "localhost:9@example.invalid"}, 403),
        ({"Origin": "http://example.invalid"}, 403),
        ({"Origin": "http://localhost:9"}, 403),
        ({"Origin": "null"}, 403),
    ],
    ids=str,
)
def test_host_and_origin(server, headers, status):
    found, head, _ = server.get(f"/api/info?token={server.token}", **headers)
    assert found == status and "Access-Control" not in head


def test_it_serves_no_file(run, server):
    secret = run.sonde.directory / "secret.c"
    secret.write_text("the secret\n" * 50)
    for path in (secret, "/secret.c", f"/../..{secret}", f"/{run.name}/data", "/api/../secret.c"):
        assert server.get(f"{path}?token={server.token}")[0] == 404
    source = server.ask("table", view="source", function="main")["table"]["rows"][0]["file"]
    for name in ("source-map", "source-dir", "clock-file", "baseline", "file", "derive", "format"):
        status, body = server.try_asking("table", view="source", **{name: f"{source}={secret}"})
        assert status == 422 and f"no parameter '{name}'" in body
    assert server.try_asking("listing", function=str(secret))[0] == 422


MALFORMED = {
    "words": b"hello\r\n\r\n",
    "no version": b"GET /\r\n",
    "binary": b"\x16\x03\x01\x02\x00",
    "version": b"GET TARGET HTTP/9.9\r\nHost: localhost\r\n\r\n",
    "escape": b"GET TARGET&focus=%zz HTTP/1.1\r\nHost: localhost\r\n\r\n",
    "nul": b"GET TARGET&focus=%00 HTTP/1.1\r\nHost: localhost\r\n\r\n",
    "header": b"GET TARGET HTTP/1.1\r\nHost: localhost\r\nno colon\r\n\r\n",
    "two hosts": b"GET TARGET HTTP/1.1\r\nHost: localhost\r\nHost: other\r\n\r\n",
    "method": b"DELETE TARGET HTTP/1.1\r\nHost: localhost\r\n\r\n",
    "long target": b"GET TARGET&a=" + b"a" * 2_000_000 + b" HTTP/1.1\r\nHost: localhost\r\n\r\n",
    "long header": b"GET TARGET HTTP/1.1\r\nHost: localhost\r\nA: " + b"a" * 100_000 + b"\r\n\r\n",
    "body": b"POST TARGET HTTP/1.1\r\nHost: localhost\r\nContent-Length: 99999999999\r\n\r\nab",
}


@pytest.mark.parametrize("kind", MALFORMED)
def test_a_malformed_request(server, kind):
    request = MALFORMED[kind].replace(b"TARGET", f"/api/info?token={server.token}".encode())
    assert 400 <= server.send(request)[0] < 500


def test_damaged_requests(server):
    chance = random.Random(1)
    good = f"GET /api/tree?token={server.token}&width=900&time=0:1 HTTP/1.1\r\nHost: localhost\r\n"
    statuses = set()
    for _ in range(300):
        request = bytearray(good.encode())
        for _ in range(chance.randrange(1, 4)):
            request[chance.randrange(len(request))] = chance.choice(b"\0\r\n %&=:.9a\xff")
        statuses.add(server.send(request + b"\r\n\r\n")[0])
    assert {400, 403, 422} <= statuses and max(statuses) < 500


@pytest.mark.parametrize(
    "route, words",
    [
        ("tree", {"focus": "((a{999}){999}){999}"}),
        ("tree", {"focus": r"(|)(\1\1)*"}),
        ("tree", {"ignore": "a" + "+" * 60}),
        ("tree", {"focus": "(" * 5000}),
        ("tree", {"focus": "(" * 4000}),
        ("tree", {"focus": "(){10000}"}),
        ("tree", {"focus": "(a*|b*){25}*"}),
        ("tree", {"focus": "(^|$)" * 40}),
        ("tree", {"metric": "none"}),
        ("tree", {"width": "-1"}),
        ("tree", {"run": "1"}),
        ("flat", {"sort": "none"}),
        ("flat", {"rank": "5-1"}),
        ("timeline", {}),
        ("timeline", {"time": "0:1", "width": "99999999"}),
        ("timeline", {"time": "0:1", "rows": "0"}),
        ("trace", {"time": "0:1", "lanes": "0.0"}),
        ("table", {"view": "none"}),
        ("table", {"compare": "1"}),
        ("spread", {"view": "summary"}),
        ("spread", {"row": "99999"}),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_question_without_an_answer(server, route, words):
    status, body = server.try_asking(route, **words)
    assert status == 422 and ("; " in body or "did you mean" in body)


@pytest.mark.parametrize(
    "pattern",
    [
        "|".join(f"^f{n}_.+$" for n in range(40)),
        r"(\w+::)*f(char**, int**)",
        "[](){[:alpha:]]{2,9}",
    ],
    ids=lambda value: value[:20],
)
def test_an_ordinary_pattern_is_taken(server, pattern):
    assert server.try_asking("tree", focus=pattern)[0] == 200


def test_silent_connections_keep_nobody_out(server):
    silent = [server.connect() for _ in range(300)]
    for connection in silent[-20:]:
        connection.sendall(b"GET /")
    assert server.ask("info")["generation"] == 0
    for connection in silent:
        connection.close()


def test_the_browser_is_not_told_the_token_on_its_command_line(sonde, run):
    browser, log = sonde.directory / "browser", sonde.directory / "opened"
    browser.write_text(f'#!/bin/sh\necho "$@" >{log}.part && mv {log}.part {log}\n')
    browser.chmod(0o755)
    env = f"BROWSER={browser}", f"HOME={sonde.directory}"
    with serve(sonde, run.path, env=env, opens=True) as server:
        wait_for(log.exists)
        signpost = Path(log.read_text().strip())
        assert server.token not in str(signpost) and server.address in signpost.read_text()
        assert stat.S_IMODE(signpost.stat().st_mode) == 0o600
        server.ask("info")
        assert not signpost.exists()


def test_wrong_calls(sonde, run, server):
    (sonde.directory / "notes.txt").write_text("mine")
    for status, words, message in [
        (1, ["--port", str(server.port)], "Address already in use; choose another"),
        (2, ["--port", "65536"], "up to 65535"),
        (2, ["--port", "1", "--html", "a"], "leave out --port"),
        (2, ["--baseline", run.path, run.path], "one run with one baseline"),
        (2, ["--derive", "x=none"], "none"),
        (1, ["--html", "notes.txt"], "exists already"),
        (1, ["--html", "none/a.html"], "cannot write"),
        (1, ["--baseline", "none.sonde"], "none.sonde"),
    ]:
        done = sonde.run("view", *words, run.path)
        assert (done.returncode, done.stdout) == (status, "") and message in done.stderr
    assert os.listdir(sonde.directory) == ["notes.txt"]
    assert (sonde.directory / "notes.txt").read_text() == "mine"


def test_the_file_holds_markup_as_data(sonde, run):
    page = sonde.directory / "page.html"
    for options in ([], ["--no-source"]):  # the second replaces the first
        done = sonde.run("view", "--html", page, *options, run.path, program=SANITIZED)
        assert done.returncode == 0, done.stderr
        text = page.read_text()
        assert text.count("</script") == 2 and "<img" not in text
        assert not re.search(
            r"https?://(?!www\.w3\.org/)", text.split('id="data"')[0] + text.split("</script>")[1]
        )
        assert ELEMENT in {row["function"] for row in data_of(page)["tree"]["frames"]["rows"]}
        assert ("alert(2)" in text) == ("burn_for(0.15)" in text) == (not options)


def test_the_server_withholds_source_too(run, server):
    assert "alert(2)" in server.try_asking("listing", function=ELEMENT)[1]
    with serve(run.sonde, "--no-source", run.name) as withholding:
        for route, words in (("listing", {}), ("table", {"view": "source"})):
            answer = str(withholding.ask(route, function=ELEMENT, **words))
            assert "markup.c" in answer and "alert(2)" not in answer


def test_the_flame_graph_as_svg(run):
    done = run.sonde.run("export", "--format", "svg", "-o", "-", run.name, program=SANITIZED)
    picture = ElementTree.fromstring(done.stdout)
    assert {element.tag.split("}")[1] for element in picture.iter()} == {
        "svg",
        "g",
        "title",
        "rect",
        "text",
        "circle",
    }
    widths = {}
    for title, box, *_ in picture.findall("{*}g"):
        name = title.text.rpartition(" (")[0]
        widths[name] = widths.get(name, 0) + float(box.get("width"))
    for name in (ELEMENT, "=SUM(A1)", "main"):
        assert widths[name] == pytest.approx(
            widths["all"] * run.total(name) / run.summary["cpu"], abs=1.5
        )
