"""Secrets are found wherever they are stored, and no finding prints one."""

import pytest
from langchain_core.messages import AIMessage, ToolMessage
from langgraph.checkpoint.serde.encrypted import EncryptedSerializer
from langgraph.types import interrupt
from make_corpus import Log, chain, note
from more_scenarios import run
from pydantic import BaseModel, SecretStr

from inspector.analysis.secrets.detection import may_hold_a_secret, secrets_in_text
from inspector.inprocess.cookies import SESSION_NAMES
from tests.analysis.doctor.helpers import findings, only, ran, rules
from tests.helpers import Box, on, saver_at, write_values

KEY = "sk-" + "proj-Ab3dEf6hIj9kLm2nOp5qRs8t"


class Login(BaseModel):
    phrase: SecretStr


@pytest.mark.parametrize(
    ("value", "secret"),
    [
        (f"use {KEY} please", KEY),
        ({"db": {"password": "hunter2"}}, "hunter2"),
        ({"headers": {"X-Api-Key": "abcdefgh12"}}, "abcdefgh12"),
        ("postgresql://app:s3cr3tpw@db/prod", "s3cr3tpw"),
        ('{"access_token": "ya29a0AfH6SMBx"}', "ya29a0AfH6SMBx"),
        ([ToolMessage("AKIA" + "IOSFODNN7EXAMPL1", tool_call_id="")], "IOSFODNN7"),
        (Login(phrase="open sesame"), "open sesame"),
        ({KEY: 1}, KEY),
        ({"password": "$uperZq87"}, "uperZq87"),
        (Login(phrase="$PHRASE"), "PHRASE"),
        ('{"password": "Tr0ub&dor3"}', "dor3"),
        ("failed: {'password': 'correcthorse'}", "correcthorse"),
        ({"api_keys": {"openai": "Zq81madeUp"}}, "Zq81"),
        ({"password": ["Zq82madeUp"]}, "Zq82"),
        ({"api_key": b"Zq86madeUp"}, "Zq86"),
        ({"headers": [("accept", "*/*"), ("X-Api-Key", "Zq87madeUp")]}, "Zq87"),
        ({"env": [{"name": "DB_PASSWORD", "value": "Zq88madeUp"}]}, "Zq88"),
        ([{"Name": "DB_PASSWORD", "Value": "correct-horse-battery"}], "horse"),
        ({"key": "x-api-key", "name": "Header 1", "value": "Zq89madeUp"}, "Zq89"),
        ([("API Key", "ZqxvTTkpLmWWabcdEFgh")], "ZqxvTT"),
        ([(b"x-api-key", b"Zq90madeUp")], "Zq90"),
        ([("x-api-key", ["Zq91madeUp"])], "Zq91"),
        ("Authorization: Basic Wnk4NW1hZGVVcA==", "Wnk4"),
    ],
)
def test_a_secret_is_found_and_never_printed(db, lgi, value, secret):
    assert only(write_values(db, value), "secret").step == 1
    for flags in ([], ["--json"]):
        output = lgi("doctor", db, *flags)
        assert (output.status, secret in output.out + output.err) == (1, False)


S = "Zq7x9Kp2mW4vB8nR3tY6"


@pytest.mark.parametrize(
    ("leaky", "healthy"),
    [
        (f"Cookie: theme=dark; sid={S}", "Cookie: theme=dark; _ga=GA1.2.1234567890.1700000000"),
        (f"Set-Cookie: shop={S}; Path=/; HttpOnly", "Set-Cookie: session=deleted; Path=/a1B2c3D4e5F6g7H8i9J0k1"),
        ({"headers": {"Cookie": f"a=b; session={S}"}}, {"headers": {"Cookie": "lang=en-GB; session=${SESSION}"}}),
        ({"set-cookie": [f"auth={S}; Secure"]}, {"cookie": "chocolate chip", "cookies": ["oatmeal-raisin"]}),
        ([(b"cookie", f"sid={S}".encode())], [(b"cookie", f"cookie_consent={S}".encode())]),
        ({"cookies": {"session": S}}, {"cookies": {"currency": "EUR", "timezone": "Europe/Amsterdam"}}),
        ({"cookie_jar": [{"name": "sid", "value": S}]}, {"cookie_jar": [{"name": "_gid", "value": S}]}),
        (f'{{"cookies": {{"a": "b", "session": "{S}"}}}}', f'{{"cookies": {{"a": "b"}}, "session_id": "{S}"}}'),
        (f"{{'Cookie': 'sid={S}', 'a': 'b'}}", f"{{'Cookie': 'a=b', 'X-Request-Id': '{S}'}}"),
        (f'cookies: [{{"name": "sid", "value": "{S}"}}]', f'[{{"name": "order", "value": "{S}"}}]'),
        (f"<RequestsCookieJar[<Cookie sid={S} for a.com/>]>", "<RequestsCookieJar[<Cookie tz=UTC for a.com/>]>"),
        (f"# HTTP Cookie File\na.com\tTRUE\t/\tTRUE\t0\tsid\t{S}", "# HTTP Cookie File\na\tTRUE\t/\tTRUE\t0\tx\ty"),
        *(({name: S}, {"session_id": S, "sessionId": S}) for name in SESSION_NAMES),
        (f"GET /cart?PHPSESSID={S}", f"GET /cart?session_id={S}"),
        (["srv", "--api-key", S, "-v"], ["srv", "--api-key", "$API_KEY", "--max-tokens", "10000000", "--id", S]),
        (["--token", S], ["--token", "--verbose1", "--page-token", S, "--token-file", S]),
        (["srv", "--key", S], ["aws", "--key", "reports/2024.csv", "--key", "created_at"]),
        (["db", "--pwd", S], ["psql", "--no-password", "orders", "--password", "/run/secrets/db"]),
        (["srv", f"--token={S}"], ["srv", "--token=TOKEN", "--secret", "id=npm,src=npmrc", "--auth=oauth2"]),
        (["curl", "-H", f"Authorization: Token {S}"], ["curl", "-H", "Authorization: Bearer $TOKEN", "-H", "A: b"]),
        (["curl", "-u", f"ann:{S}"], ["docker", "run", "-u", "1000:1000", "--user", "www:www-data", "-u", "http://a1"]),
        (f"srv -v --api-key {S} --port 80", "Pass --api-key followed by it, or use the --password flag."),
        (f'curl -H "Authorization: ApiKey {S}" x', 'curl -H "Authorization: Bearer <token>" x'),
        (f"Command '['srv', '--api-key', '{S}']' failed", "Command '['srv', '--api-key', 'API_KEY']' failed"),
        (f"STRIPE_KEY={S} ./charge", f"SORT_KEY=created_at CACHE_KEY={S} PWD=/srv/a1B2c3 ./list"),
        (f"KEY={S} cmd", "KEY=value API_KEY=$(cat key) TOKEN=os.environ['T'] cmd"),
        (f"MYSQL_PWD={S} mysql", "MYSQL_PWD=$PASS mysql"),
    ],
)
def test_cookies_and_arguments_are_found_and_masked_and_their_look_alikes_are_not(db, tmp_path, lgi, leaky, healthy):
    write_values(db, healthy, thread="healthy")
    assert rules(db) == []
    assert only(write_values(db, leaky), "secret").thread_id == "t"
    assert lgi("export", db, "t", "--out", tmp_path / "out.sqlite", "--redact").status == 0
    assert S.encode() not in (tmp_path / "out.sqlite").read_bytes() + lgi("doctor", db).out.encode()


def test_a_password_of_plain_words_is_known_by_its_flag_or_variable():
    for text in ("PGPASSWORD=correcthorse psql", "db --password=correcthorse", "db --password 'correcthorse'"):
        assert {secret for _, secret in secrets_in_text(text)} == {"correcthorse"}


def test_a_secret_in_an_error_or_a_question_is_masked_in_that_finding_too(db, lgi):
    def fail(state):
        raise ValueError(f"{'x' * 980} bad key {KEY}")

    with saver_at(db) as saver:
        run(chain(Log, fail=fail), saver, on("failed"), ignoring=[ValueError])
        run(chain(Log, ask=lambda _: interrupt({"password": 'hun"ter2'})), saver, on("waiting"))
    assert rules(db) == ["failed", "interrupted", "secret", "secret"]
    assert not any(part in lgi("doctor", db).out for part in (KEY[:7], "ter2"))


def test_a_secret_that_an_error_escapes_twice_is_masked(db, lgi):
    def fail(state):
        raise ValueError(str([state["value"]["password"]]))

    ran(db, chain(Box, fail=fail), {"value": {"password": "hunter\\2'x\"Zq"}}, ignoring=[ValueError])
    assert ("failed" in rules(db), "hunter" in lgi("doctor", db).out) == (True, False)


def test_metadata_is_in_clear_in_an_encrypted_file(db):
    with saver_at(db, serde=EncryptedSerializer.from_pycryptodome_aes(key=b"k" * 16)) as saver:
        chain(Log, a=note("a")).compile(checkpointer=saver).invoke({"log": []}, on("t", openai_api_key="abcd1234efgh"))
    assert rules(db) == ["secret", "unreadable"]
    assert "in clear even in an encrypted file" in findings(db)[0].message


def test_field_names_and_sentences_side_by_side_are_no_pair(db):
    lists = [["password", "email"], ["api_key", "refresh_token"], ["Reset my password", "Ticket 4471 is open."]]
    lists += [["OPENAI_API_KEY", "S3_BUCKET"], ["password", "VARCHAR(255)"], ["password", "address_line1"]]
    lists += [["reset_password", then] for then in ("Sent a link.", "/auth/reset", "0.93", "2024-05-01T10:00:00")]
    records = [{"name": "max_tokens", "value": "10000000"}, {"key": "login.password", "value": "请输入密码"}]
    assert rules(write_values(db, *lists, records)) == []


def test_a_pair_is_known_when_only_its_value_changed_and_no_write_was_saved(db):
    with saver_at(db) as saver:
        for key in ("", "Zq92madeUp"):
            graph = chain(Box, sign=lambda _, key=key: {"value": [("X-Api-Key", key)]}).compile(checkpointer=saver)
            graph.invoke({}, on("t"), durability="exit")
    assert only(db, "secret").path == "value[0][1]"


def test_token_counts_cursors_and_placeholders_are_quiet(db):
    usage = {"input_tokens": 9, "output_tokens": 1, "total_tokens": 10}
    value = {
        "max_tokens": 4096,
        "token_count": "12345678",
        "next_page_token": "CiAKGjBpNDd2Nmp2Zml2",
        "api_key": "<your key here>",
        "password": "********",
        "token": "tokenizer",
        "authorization": "approved",
        "note": "A task-oriented-dialogue-system-for-hotels; max_tokens=100000000; see https://example.com:8080/a@b",
        "code": 'OpenAI(api_key=settings.OPENAI_KEY_V2)\ntoken = base64.b64encode(raw)\nask("password: "), ask("x")',
        "form": {"password": "Must have at least 8 characters", "credentials": "same-origin", "secret": "${SECRET_1}"},
        "example": "postgresql://user:pass@localhost/db",
        "reply": AIMessage("The password policy is: strict", usage_metadata=usage),
    }
    assert rules(write_values(db, value)) == []


@pytest.mark.parametrize(
    "text",
    [
        KEY,
        "sk_" + "live_" + "a1" * 10,
        "ghp_" + "a1" * 18,
        "github_pat_" + "a1" * 25,
        "glpat-" + "a1" * 10,
        "xoxb-" + "a1" * 10,
        "AIza" + "a" * 35,
        "ASIA" + "A1" * 8,
        "hf_" + "a1" * 17,
        "lsv2_pt_" + "a1" * 16,
        "eyJ" + "a" * 9 + ".eyJ" + "b" * 9 + "." + "c" * 9,
        "-----BEGIN RSA PRIVATE" + " KEY-----\n" + "Ab1" * 20,
        "Bearer " + "a1" * 10,
        "redis://:pw123@cache",
        "PASSWD=abc12345",
    ],
)
def test_the_quick_screen_passes_every_shape(text):
    assert list(secrets_in_text(f"see {text} here"))
    assert may_hold_a_secret(text.encode())
