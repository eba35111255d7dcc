"""Reads an expression and our answer from each line, and prints those that Python disagrees with."""

import math
import re
import sys
from fractions import Fraction

NAMES = {**vars(math), "math": math, "pow": pow, "Fraction": Fraction}


def python(expression):
    # Decimals are exact for us, so Python gets them as fractions. It parses and evaluates the rest by itself.
    source = re.sub(r"(?<![\w.])\d+(\.\d+)?(e-?\d+)?", r"Fraction('\g<0>')", expression.replace("^", "**"))
    source = re.sub(r"#Fraction\('(\d+)'\)", r"\1", source)
    try:
        value = eval(source, NAMES)
    except (ArithmeticError, ValueError, TypeError):
        return None
    return None if isinstance(value, complex) else value


def agrees(value, answer):
    if value is None or answer == "error":
        return value is None and answer == "error"
    shown, _, note = answer.partition(" ")
    if isinstance(value, bool):
        return shown == str(value)
    if not note and not isinstance(value, float):
        return Fraction(shown) == value
    tolerance = Fraction(1, 10**9 if isinstance(value, float) or "floating" in note else 10**18)
    return abs(Fraction(shown) - Fraction(value)) <= tolerance * max(abs(Fraction(value)), Fraction(1, 1000))


for line in sys.stdin.read().splitlines():
    expression, answer = line.split("\t")
    value = python(expression)
    if not agrees(value, answer):
        print(f"{expression}: we say {answer}, Python says {value}")
