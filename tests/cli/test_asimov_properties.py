# SPDX-License-Identifier: MIT
"""Random expressions, compiled and run, against an evaluator that uses exact fractions."""

import math
import operator
import random
from collections import namedtuple
from fractions import Fraction

import pytest

from support.spec import asimov, device, make_device, run

# The value is a Fraction in base units, a bool, or the status of a missing one.
Term = namedtuple("Term", "text value")

UNITS = {
    "watts": {"W": 1, "mW": Fraction(1, 1000), "microwatts": Fraction(1, 10**6), "kW": 1000},
    "bytes": {"B": 1, "KiB": 1024, "MB": 10**6},
    "seconds": {"s": 1, "ms": Fraction(1, 1000), "minutes": 60},
    "joules": {"J": 1, "mJ": Fraction(1, 1000)},
    "count": {"count": 1},
}
STEP = {"watts": Fraction(1, 10**6), "joules": Fraction(1, 10**6), "bytes": 1, "count": 1,
        "seconds": Fraction(1, 10**9)}
FACTORS = {"joules": ("watts", "seconds")}
QUOTIENTS = {"watts": ("joules", "seconds"), "seconds": ("joules", "watts")}
COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge,
               "==": operator.eq, "!=": operator.ne}
FILES = {"f0": 0, "f1": 1, "f2": 7, "f3": -12, "f4": 250, "f5": "0x1f", "f6": "2.5",
         "junk": "7 up"}
READINGS = {"f0": 0, "f1": 1, "f2": 7, "f3": -12, "f4": 250, "f5": 31, "f6": Fraction(5, 2),
            "junk": "error", "absent": "unsupported"}


def missing(value):
    return isinstance(value, str)


def strictly(function, *values):
    for value in values:
        if missing(value):
            return value
    try:
        return function(*values)
    except ZeroDivisionError:
        return "error"


def most_telling(values):
    statuses = [value for value in values if missing(value)]
    return "error" if "error" in statuses else statuses[0]


def reduce(function, values):
    return most_telling(values) if any(map(missing, values)) else function(values)


def either(a, b):
    return a if not missing(a) else b if not missing(b) else most_telling([a, b])


def logical_or(a, b):
    if a is True or b is True:
        return True
    offered = [value for value in (a, b) if value != "unsupported"]
    return reduce(any, offered) if offered else "unsupported"


def logical_and(a, b):
    return False if a is False or b is False else strictly(operator.and_, a, b)


class Generator:
    def __init__(self, seed):
        self.random = random.Random(seed)

    def leaf(self, quantity):
        unit, scale = self.random.choice(list(UNITS[quantity].items()))
        if self.random.random() < 0.4:
            digits = self.random.choice(["0", "3", "40", "0.25", "1.5e2"])
            return Term(f"{digits} {unit}", Fraction(digits) * scale)
        name = self.random.choice(list(READINGS))
        return Term(f'read("{name}") as {unit}',
                    strictly(lambda reading: Fraction(reading) * scale, READINGS[name]))

    def binary(self, symbol, function, a, b):
        return Term(f"({a.text}) {symbol} ({b.text})", strictly(function, a.value, b.value))

    def number(self, quantity, depth):
        if not depth:
            return self.leaf(quantity)
        a, b, c = (self.number(quantity, self.random.randrange(depth)) for _ in range(3))
        count, condition = self.leaf("count"), self.truth(depth - 1)
        items, values = f"[{a.text}, {b.text}, {c.text}]", [a.value, b.value, c.value]
        offered = [value for value in values if value != "unsupported"]
        positive = [value for value in values if missing(value) or value > 0]
        forms = [
            self.binary("+", operator.add, a, b),
            self.binary("-", operator.sub, a, b),
            self.binary("%", operator.mod, a, b),
            self.binary("*", operator.mul, a, count),
            Term(f"-({a.text})", strictly(operator.neg, a.value)),
            Term(f"abs({a.text})", strictly(abs, a.value)),
            Term(f"({a.text}) or ({b.text})", either(a.value, b.value)),
            Term(f"({a.text}) if ({condition.text}) else ({b.text})",
                 strictly(lambda truth: a.value if truth else b.value, condition.value)),
            Term(f"max({a.text}, {b.text}, {c.text})", reduce(max, values)),
            Term(f"min(present({items}))", reduce(min, offered) if offered else "unsupported"),
            Term(f"sum(x for x in {items} if x > 0)", reduce(sum, positive)),
            Term(f"first({items})", either(either(a.value, b.value), c.value)),
            Term(f"{items}[-2]", b.value),
            Term(f"less({b.text}, by={a.text})", strictly(operator.sub, b.value, a.value)),
        ]
        if quantity in FACTORS:
            forms.append(self.binary("*", operator.mul, *map(self.leaf, FACTORS[quantity])))
        if quantity == "count":
            forms.append(self.binary("//", operator.floordiv, self.leaf("bytes"),
                                     self.leaf("bytes")))
            forms.append(Term(f"floor({a.text})", strictly(math.floor, a.value)))
        return self.random.choice(forms)

    def truth(self, depth):
        quantity = self.random.choice(list(UNITS))
        if depth and self.random.random() < 0.6:
            a, b = self.truth(depth - 1), self.truth(depth - 1)
            return self.random.choice([
                Term(f"({a.text}) or ({b.text})", logical_or(a.value, b.value)),
                Term(f"({a.text}) and ({b.text})", logical_and(a.value, b.value)),
                Term(f"not ({a.text})", strictly(operator.not_, a.value)),
                Term(f"({a.text}) is error", a.value == "error"),
            ])
        symbol, function = self.random.choice(list(COMPARISONS.items()))
        return self.binary(symbol, function, self.number(quantity, depth // 2),
                           self.leaf(quantity))

    def metric(self):
        """Division rounds, so it comes last, where no comparison can magnify that."""
        quantity = self.random.choice([*UNITS, "boolean"])
        if quantity == "boolean":
            return quantity, self.truth(3)
        if quantity in QUOTIENTS and self.random.random() < 0.4:
            parts = [self.number(part, 2) for part in QUOTIENTS[quantity]]
            return quantity, self.binary("/", operator.truediv, *parts)
        return quantity, self.number(quantity, 3)


def assert_agrees(metric, term, step):
    if missing(term.value):
        assert metric["status"] == term.value, term.text
    elif abs(term.value) / step >= 2**63:
        assert metric["status"] == "error", term.text
    else:
        assert metric["status"] == "ok", term.text
        assert abs(metric["value"] - term.value) <= Fraction(step) / 2 + abs(term.value) / 2**60, \
            term.text


@pytest.mark.parametrize("seed", range(3))
def test_compiled_expressions_agree_with_the_evaluator(tmp_path, seed):
    generator = Generator(seed)
    terms = [generator.metric() for _ in range(120)]
    make_device(tmp_path, FILES)
    metrics = run(tmp_path, "def less(x, by): return x - by\n" + device(
        "\n".join(f"gauge m{i} = {term.text}" for i, (_, term) in enumerate(terms))))["metrics"]
    assert {metric["status"] for metric in metrics.values()} == {"ok", "error", "unsupported"}
    for i, (quantity, term) in enumerate(terms):
        assert metrics[f"m{i}"]["unit"] == quantity, term.text
        assert_agrees(metrics[f"m{i}"], term, STEP.get(quantity, 1))


def test_precedence_is_that_of_python(tmp_path):
    rng, texts = random.Random(1), []
    while len(texts) < 150:
        words = [str(rng.randint(1, 9))]
        for _ in range(5):
            words += [rng.choice("+ - * // % & | ^ << >>".split()), str(rng.randint(1, 9))]
        # A bit operation on a negative number is an error here, and allowed there.
        if "-" not in words or not {"&", "|", "^", "<<", ">>"} & set(words):
            if words.count("<<") < 2 and "*" not in words[(words + ["<<"]).index("<<"):]:
                texts.append(" ".join(words))
    make_device(tmp_path, {})
    metrics = run(tmp_path, device("\n".join(
        f"gauge m{i} = {text}" for i, text in enumerate(texts))))["metrics"]
    assert [metric["value"] for metric in metrics.values()] == [eval(text) for text in texts]


@pytest.mark.parametrize("bits", [8, 32, 63])
def test_a_wrapping_counter_loses_nothing(tmp_path, bits):
    rng = random.Random(bits)
    total = 2**bits - 5
    steps = [f'given "raw" = {total}']
    for _ in range(20):
        growth, seconds = rng.randrange(min(2**bits, 2**20)), rng.randint(1, 9)
        total += growth
        steps += [f'after {seconds} s given "raw" = {total % 2**bits}',
                  f"expect speed == {growth} B / {seconds} s"]
    result = asimov(tmp_path, "test", device(
        f'gauge speed = rate(read("raw") as bytes wraps {bits})\ntest "t":\n    '
        + "\n    ".join(steps)))
    assert (result.stderr, result.returncode) == ("", 0)
