"""Secrets are masked, private spans are dropped, and everything else is left alone."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from branchmem.core.redaction import MASK, redact

# Put together here, so that no scanner takes this file for a leak.
RANDOM = "q7Zk2LmX9vTb4NcR8wYd3HsF6jPa5GuE1oKi"
KEYS = [
    f"sk-ant-api03-{RANDOM}",
    f"sk-{RANDOM}",
    "sk-" + "abcdEFGH" * 4,
    "xoxb-" + "abcd" * 4,
    "-----BEGIN EC PRIVATE KEY-----\nMHcCAQ==\n-----END EC PRIVATE KEY-----",
    f"sk_live_{RANDOM}",
    f"ghp_{RANDOM}",
    f"github_pat_{RANDOM}",
    f"glpat-{RANDOM}",
    f"xoxb-1234-{RANDOM}",
    f"AKIA{RANDOM[:16].upper()}",
    f"AIza{RANDOM}",
    f"npm_{RANDOM}",
    f"hf_{RANDOM}",
    f"eyJ{RANDOM}.eyJ{RANDOM}.{RANDOM}",
    f"-----BEGIN RSA PRIVATE KEY-----\n{RANDOM}\n{RANDOM}\n-----END RSA PRIVATE KEY-----",
]
IN_CONTEXT = [
    ("postgres://app:{}@db:5432/shop", "p@ss:w0rd"),
    ("postgres://app:{}@db/shop", "k9/Tq+2x"),
    ("redis://:{}@cache", "hunter"),
    ("log in with password={} on staging", "supersecret"),
    ("spring.datasource.password={}", "secret"),
    ("password={}", "correct_horse_battery"),
    ("password={}", "SuperSecret"),
    ("Use password={}", "letmein."),
    ("POSTGRES_PASSWORD: {}", "mysecretpassword"),
    ("uid=app pwd={}", "hunter2"),
    ("**Password:** {}", "hunter2"),
    ("`password`: {}", "hunter2"),
    ("<password>{}</password>", "hunter2"),
    ("CREATE USER app WITH PASSWORD '{}';", "hunter2"),
    ("CREATE USER app IDENTIFIED BY '{}';", "hunter2"),
    ("API_KEY={}", "abcdefgh"),
    ("SECRET_KEY={}", "my-super-secret-key"),
    ('client_secret="{}"', "my-client-secret"),
    ("api_key = '{}'", "supersecret"),
    ("client_secret={}&grant=code", "my_secret_value"),
    ("token={}", "abcdefghijkl"),
    ("token: {}", "abcdefghijklmnopqrst"),
    ("STRIPE_KEY={}", RANDOM),
    ("https://files.example.com/a?sv=2&sig={}", RANDOM),
    ("Cookie: theme=dark; session={}", RANDOM),
    ("https://{}@example.com/shop.git", RANDOM),
    ("DB_PASSWORD={} make run", "swordfish"),
    ("export AWS_SECRET_ACCESS_KEY={}", f"{RANDOM}/a+b"),
    ('password = "{}"', "correct horse battery"),
    ('password: str = "{}"', "hunter"),
    ("password = {}", "hunter2"),
    ("  password: {}\n  user: app", "swordfish"),
    ('{{"apiKey": "{}", "id": 7}}', "a1b2c3d4"),
    ('{{\\"client_secret\\": \\"{}\\"}}', RANDOM),
    ("config['password'] = '{}'", "hunter"),
    ("Server=db;Password={};Database=shop", "hunter2!"),
    ("/login?access_token={}&page=2", RANDOM),
    ("X-Api-Key: {}", RANDOM),
    ("Authorization: Bearer {}", RANDOM),
    ("Authorization: Basic {}", "YXBwOmh1bnRlcg=="),
    ("login --password {} --verbose", "hunter2"),
    ("curl -s -u app:{} localhost", "hunter2"),
    ("mysql -u root -p{} shop", "hunter2"),
    ("the password is {} for now", "hunter2"),
    ("token={}", "da39a3ee5e6b4b0d3255bfef95601890afd80709"),
]
ORDINARY = [
    "password = get_password()",
    "token: str",
    "password: str | None = None",
    "password: SecretStr",
    "connect(user=user, password=password)",
    "self.password = password",
    "connect(\n    password=chosen\n)",
    "run it with password=db_password or token=nextToken",
    "password = hashed_value",
    "self.secret=shared",
    'API_KEY = "X-Api-Key"',
    'STORAGE_KEY = "shop_settings_v2_storage"',
    "CACHE_KEY=da39a3ee5e6b4b0d3255bfef95601890afd80709",
    "ssh://git@example.com:shop/cart@v1 docker://shop:1a/b@sha256:e3b0",
    "ssh -i <private key> host",
    "token = tokens[0]",
    'token = "("',
    'api_key = os.environ["API_KEY"]',
    "const apiKey = process.env.API_KEY;",
    "secret_key = settings.SECRET_KEY",
    'if password == "":',
    'password = input("Password: ") or ""',
    "PASSWORD=$DB_PASSWORD",
    "token: ${{ secrets.GITHUB_TOKEN }}",
    "max_tokens = 4096",
    '"input_token": "continuation_token"',
    "arn:aws:secretsmanager:eu-west-1:1:secret:shop-database-4",
    "The password is hashed with bcrypt, and the token is refreshed hourly.",
    "password: must have eight characters",
    "PWD=/home/dev/shop",
    "commit da39a3ee5e6b4b0d3255bfef95601890afd80709",
    "sha256:e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855",
    "550e8400-e29b-41d4-a716-446655440000",
    "git@example.com:shop/shop.git and http://localhost:8080/users/@me",
    "postgres://app:${PASSWORD}@db/shop",
    "task-queue-worker-deployment-2024 and sk-learn-compatible-estimators-v2",
    'if line == "-----BEGIN PRIVATE KEY-----":\n    parse(line)',
    "private int count; List<Private_> all;",
]
quick = settings(max_examples=300, derandomize=True, deadline=None, database=None)
prose = st.text("abc \n.é漢", max_size=20)


@pytest.mark.parametrize(("template", "secret"), IN_CONTEXT)
def test_only_the_secret_is_masked(template, secret):
    assert redact(template.format(secret)) == template.format(MASK)


@pytest.mark.parametrize("text", ORDINARY)
def test_ordinary_code_and_hashes_stay_intact(text):
    assert redact(text) == text


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("a<private>b</private>c", "ac"),
        ("a<PRIVATE>b\nb</Private>c", "ac"),
        ("a<private>b<private>b</private>b</private>c", "ac"),
        ("a<private>b</private>c<private>b", "ac"),
        ("a<pri<private>b</private>vate>b", "a"),
        ('a<private reason="mine">b</private >c', "ac"),
        ("a</private>c", "a</private>c"),
    ],
)
def test_private_spans_are_dropped(text, kept):
    assert redact(text) == kept


def test_a_private_key_that_was_cut_short_is_masked():
    assert redact(f"key:\n-----BEGIN PRIVATE KEY-----\n{RANDOM}\n{RANDOM}") == f"key:\n{MASK}"


@quick
@given(prose, st.sampled_from(KEYS), prose, st.sampled_from(" \n\"'=("))
def test_a_key_is_masked_wherever_it_stands(before, key, after, edge):
    assert redact(before + edge + key + edge + after) == before + edge + MASK + edge + after


PIECES = [
    *KEYS,
    *("<private>", "</private>", "<pri", "vate>", "password", "TOKEN", "--token ", "Bearer "),
    *("://", "hunter2", "word", RANDOM, MASK, *"=:@ \n\"'(),;-_\\"),
]


@quick
@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_redacting_twice_changes_nothing_more(text):
    assert redact(redact(text)) == redact(text)


@pytest.mark.parametrize(
    "piece",
    [
        *("<private>", "<private a=", "token=", "token=a(", "eyJ-", "sk-", "://a:", "curl "),
        *("password ", "password=a_", "cookie: a; ", "a"),
    ],
)
def test_long_repetitive_input_is_got_through(piece):
    """A quadratic pattern would take minutes over each of these."""
    assert redact(f"{KEYS[3]} " + piece * (200_000 // len(piece))).startswith(f"{MASK} ")
