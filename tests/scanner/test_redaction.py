import base64
import json
import random
import re
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from safe_agent.core.errors import UserError
from safe_agent.scanner.redaction import Redactor

VALUE = "n7Qw+2zL/p9Rt&x4Vb"
GITHUB = "ghp_" + "a1B2" * 9
BODY = base64.encodebytes(random.Random(1).randbytes(400)).decode().split()
KEY = "\n".join(["-----BEGIN RSA " + "PRIVATE KEY-----", *BODY, "-----END RSA " + "PRIVATE KEY-----"])


def plain(**environ):
    return Redactor(list, environ)


@pytest.fixture
def knowing(tmp_path):
    def make(content):
        (tmp_path / "secrets").write_bytes(content.encode())
        return Redactor(lambda: [tmp_path / "secrets", tmp_path / "absent"], {})

    return make


@pytest.mark.parametrize(
    "token",
    [
        GITHUB,
        "AKIA" + "Q7RT" * 4,
        "sk-ant-" + "api03-" + "Zy9_" * 10,
        "xoxb-" + "1234567890-abcdefABCDEF",
        "sk_live_" + "Ab12" * 6,
        "AIza" + "Sy12_" * 7,
        "eyJ" + "hbGciOiJIUzI1" + ".eyJ" + "zdWIiOiIxMjM0" + "." + "Sfl5" * 8,
    ],
)
@pytest.mark.parametrize("around", ["key={} end", '"a\\n{}"', "\x1b[31m{}\x1b[0m", "é {} é"])
def test_known_token_formats_are_removed(token, around):
    redacted = plain().redact(around.format(token))
    assert re.sub(r"\[redacted:.*?\]", "{}", redacted) == around


def test_only_the_password_of_an_address_is_removed():
    assert re.fullmatch(r"pg://app:\[.*\]@db/x", plain().redact("pg://app:t0ps3cret@db/x"))
    for harmless in (
        "pg://app:${DB_PASSWORD}@db/x",
        "pg://postgres:postgres@db",
        "http://localhost:3000/@me",
    ):
        assert plain().redact(harmless) == harmless


@pytest.mark.parametrize(
    "shown",
    [
        KEY,
        KEY[:200],
        KEY[-230:].partition("\n")[2],
        json.dumps({"key": KEY}),
        KEY.replace("\n", "\r\n"),
        "\n".join(f"keys/a.txt:{number}:{line}" for number, line in enumerate(KEY.split("\n")[:-2])),
    ],
)
def test_a_private_key_is_removed_whole_or_in_part(shown):
    redacted = plain().redact(shown)
    assert not any(line[:12] in redacted for line in BODY)
    assert redacted.count("\n") == shown.count("\n")


def test_code_that_only_names_the_key_marker_stays():
    code = f'START = "{KEY.splitlines()[0]}"\nreturn data.startswith(START)\n'
    assert plain().redact(code) == code


@pytest.mark.parametrize(
    "content",
    [
        f"API_KEY={VALUE}\n",
        f"\ufeffexport WHATEVER='{VALUE}' # note\r\n",
        f'A=1\r\ndb_password = "{VALUE}"\r\n',
        f"TOKEN={VALUE} # note\n",
        json.dumps({"auths": {"x": {"user": "me", "auth": VALUE}}}),
        f"users:\n- user:\n    token: {VALUE}\n",
        f"machine example.invalid login me password {VALUE}\n",
        f"//registry.invalid/:_authToken={VALUE}\n",
        f"https://me:{quote(VALUE, safe='')}@example.invalid\n",
        f"DATABASE_URL=pg://me:{quote(VALUE, safe='')}@db/app\n",
        f"db:5432:app:me:{VALUE}\n",
    ],
)
def test_values_come_from_secret_files_of_each_usual_form(knowing, content):
    assert re.fullmatch(r"got \[redacted:\S+\]\.", knowing(content).redact(f"got {VALUE}."))


def test_harmless_values_stay(knowing):
    harmless = {
        "DEBUG": "true",
        "PORT": "3000",
        "NODE_ENV": "development",
        "API_URL": "https://api.example.invalid/v1",
        "AWS_REGION": "eu-west-1",
        "DB_PASSWORD": "postgres",
        "MAX_TOKENS": "100000",
        "KEY_FILE": "/etc/app/key.pem",
        "MODEL": "gpt-4o-mini",
        "SSH_AUTH_SOCK": "/run/user/1000/agent",
        "GIT_AUTHOR_NAME": "Some Body",
        "PWD": "/home/me/project",
    }
    text = " ".join(harmless.values())
    assert knowing("\n".join(f"{name}={value}" for name, value in harmless.items())).redact(text) == text
    assert plain(**harmless).redact(text) == text


@pytest.mark.parametrize("padding", range(0, 60, 7))
@pytest.mark.parametrize("encode", [base64.b64encode, base64.urlsafe_b64encode, base64.encodebytes])
def test_base64_is_removed_at_any_alignment_and_across_line_breaks(encode, padding):
    encoded = encode(f"{'.' * padding}{VALUE}{'.' * 40}".encode()).decode()
    assert "[redacted:MY_TOKEN:" in plain(MY_TOKEN=VALUE).redact(encoded)


def test_a_value_that_is_wrapped_at_a_screens_edge_is_removed():
    assert re.fullmatch(
        r"a \[redacted:\S+\] b", plain(MY_TOKEN=VALUE).redact(f"a {VALUE[:7]}\r\n{VALUE[7:]} b")
    )


@pytest.mark.parametrize("shown", [VALUE.encode().hex(), quote(VALUE, safe=""), VALUE[::-1]])
def test_other_encodings_are_removed(shown):
    assert re.fullmatch(r"\[redacted:\S+\]", plain(MY_TOKEN=VALUE).redact(shown))


def test_an_edited_secret_file_is_followed_and_old_values_stay_secret(knowing, tmp_path):
    redactor = knowing("TOKEN=first-value-1\n")
    assert "first" not in redactor.redact("first-value-1")
    (tmp_path / "secrets").write_text("TOKEN=second-value-22\n")
    assert "value" not in redactor.redact("first-value-1 second-value-22")


def test_many_values_are_found_in_a_large_text(knowing):
    values = [random.Random(number).randbytes(12).hex() for number in range(600)]
    redactor = knowing("".join(f"KEY{number}={value}\n" for number, value in enumerate(values)))
    redacted = redactor.redact("filler " * 9000 + " ".join(values))
    assert len(set(re.findall(r"\[redacted:\S+\]", redacted))) == len(values)


def test_a_value_cannot_hide_in_a_forged_placeholder():
    assert "hunter22x" not in plain(PASSWORD="hunter22x").redact("[redacted:hunter22x:0123abcd]")


def test_redacted_json_is_still_json():
    value = 'quo"te\\slash1'
    redacted = plain(PASSWORD=value).redact(json.dumps({"a": value, "b": KEY}))
    assert json.loads(redacted)["a"].startswith("[redacted:PASSWORD:")


def test_a_placeholder_cannot_be_written_where_its_value_is_not():
    redactor = plain(MY_TOKEN=VALUE)
    with pytest.raises(UserError, match="Read the file again"):
        redactor.restore(redactor.redact(VALUE), "another file")
    literal = "[redacted:X:0123abcd]"
    assert redactor.restore(f"{literal}!", literal) == f"{literal}!"


PIECES = st.sampled_from(
    [VALUE, GITHUB, KEY, "redacted", "[redacted:", "]", "\n", " ", "é", "\udc80", "x://u:", "@h"]
)


@given(st.lists(PIECES | st.text(max_size=5), max_size=10).map("".join))
def test_redaction_is_idempotent_and_can_be_undone(text):
    redactor = plain(MY_TOKEN=VALUE, OTHER_SECRET="dacted:MY")
    redacted = redactor.redact(text)
    assert VALUE not in redacted
    assert redactor.redact(redacted) == redacted
    assert redactor.restore(redacted, text) == text
