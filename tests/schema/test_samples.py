"""`fits` agrees with the validator that openapi-spec-validator uses for defaults."""

import random

import pytest
from openapi_schema_validator import OAS30Validator, oas30_format_checker

from aitool.schema.samples import fits

TEXTS = [
    *("", "a", "up", "汉字", "١٢", "12", "12\n", "a@b.example", "<a@b.example>", "A B"),
    *("2024-02-29", "2023-02-29", "0000-01-01", "2024-1-1", "20240101", "2024-01-01T10:00:00"),
    *("2024-01-01T10:00:00Z", "2024-01-01t10:00:00.5+08:00", "2024-01-01 10:00:00Z"),
    *("1998-12-31T23:59:60Z", "23:59:60Z", "10:00:00Z", "10:00:00", "10:00"),
    *("YQ==", "YQ=", "YWI=", "a_bc", "====", "(?<a>x)", r"\p{L}", "(?i)x", "["),
    *("192.0.2.1", "192.0.2.256", "::1", "/a/b", "0", "a.example", "-a", "https://a.example/a b"),
    *("0" * 32, "123e4567-e89b-12d3-a456-426614174000"),
]
SCALARS = [*TEXTS, None, True, False, 0, 1, 1.0, -1, 0.3, 2.5, 10, 2**31, -(2**31), 2**63, 10**30]
FORMATS = [
    *("date", "date-time", "time", "uuid", "email", "idn-email", "ipv4", "ipv6", "regex", "byte"),
    *("int32", "int64", "float", "double", "binary", "password", "url", "unknown"),
]


def oracle(value, schema):
    try:
        return OAS30Validator(schema, format_checker=oas30_format_checker).is_valid(value)
    except UnicodeError:  # Its check of `byte` fails on text that is not ASCII.
        return False


def random_value(rng, depth=0):
    if depth < 2 and rng.random() < 0.3:
        values = [random_value(rng, depth + 1) for _ in range(rng.randrange(3))]
        return rng.choice([values, dict(zip("ab", values, strict=False))])
    return rng.choice(SCALARS)


def random_schema(rng, depth=0):
    choices = {
        "type": ["string", "integer", "number", "boolean", "array", "object"],
        "nullable": [True],
        "format": FORMATS,
        "enum": [["a", "up", "a"], [1, 1.0, None], [True, 0], [[], {}]],
        "pattern": [r"^\w+$", r"^\d+$", r"^\W+$", "a"],
        "multipleOf": [2, 0.1, 0.5],
        "minimum": [0, 1],
        "maxLength": [2],
        "minItems": [1],
        "uniqueItems": [True],
        "required": [["a"]],
    }
    if depth < 2:
        one, other = random_schema(rng, depth + 1), random_schema(rng, depth + 1)
        choices |= {"items": [one], "properties": [{"a": other}], "anyOf": [[one, other]]}
        choices["additionalProperties"] = [False, one]
    schema = {key: rng.choice(choices[key]) for key in rng.sample(list(choices), rng.randrange(4))}
    return schema | ({"exclusiveMinimum": rng.random() < 0.5} if "minimum" in schema else {})


@pytest.mark.parametrize("format", FORMATS)
def test_each_format_is_checked_as_the_oracle_checks_it(format):
    schema = {"format": format}
    assert [v for v in SCALARS if fits(v, schema)] == [v for v in SCALARS if oracle(v, schema)]


@pytest.mark.slow
def test_random_values_fit_when_the_oracle_accepts_them():
    rng = random.Random(1)
    for _ in range(600):
        schema = random_schema(rng)
        for value in (random_value(rng) for _ in range(15)):
            assert fits(value, schema) == oracle(value, schema), (value, schema)


def test_half_of_a_surrogate_pair_counts_as_a_character():
    assert fits("\ud800", {"type": "string", "maxLength": 1})
    assert not fits("a\ud800", {"type": "string", "maxLength": 1})
