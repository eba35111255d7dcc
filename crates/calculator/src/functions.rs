//! Python's built-in functions, and those of `math` that work on lists and whole numbers.

use std::cmp::Ordering;

use dashu_int::fast_div::ConstDivisor;
use dashu_int::ops::{BitTest, Gcd, SquareRoot, UnsignedAbs};
use dashu_int::{IBig, UBig};
use dashu_ratio::RBig;

use crate::budget::{Budget, too_large};
use crate::number::{Number, log2, power_of_ten, round_half_even};
use crate::value::Value;
use crate::{Result, math};

const MAX_ROUNDING_DIGITS: usize = 10_000;

pub struct Arguments<'a> {
    pub name: &'a str,
    pub values: Vec<Value>,
    pub named: Vec<(&'a str, Value)>,
}

impl Arguments<'_> {
    /// Takes a keyword argument out.
    fn keyword(&mut self, key: &str) -> Option<Value> {
        let position = self.named.iter().position(|(name, _)| *name == key)?;
        Some(self.named.remove(position).1)
    }
}

pub fn call(mut arguments: Arguments, budget: &mut Budget) -> Result<Value> {
    let name = arguments.name;
    let trailing: &[(&str, Option<f64>)] = match name {
        "round" => &[("ndigits", None)],
        "sum" | "prod" => &[("start", None)],
        "pow" => &[("mod", None)],
        "isclose" => &[("rel_tol", Some(1e-9)), ("abs_tol", Some(0.0))],
        _ => &[],
    };
    for (key, default) in trailing {
        let value = arguments.keyword(key).or(default.map(|float| Number::Approximate(float).into()));
        arguments.values.extend(value);
    }
    if let Some((key, _)) = arguments.named.first() {
        return Err(format!("{name}() does not take {key}= here."));
    }
    for value in &arguments.values {
        budget.steps(value.list().map_or(0, <[_]>::len))?;
    }
    match on_lists(name, &arguments.values, budget)? {
        Some(value) => Ok(value),
        None => {
            let numbers = numbers(&arguments.values).map_err(|_| format!("There is no {name}() that takes a list."))?;
            on_numbers(name, &numbers, budget)
        }
    }
}

fn numbers(values: &[Value]) -> Result<Vec<Number>> {
    values.iter().map(Value::number).collect()
}

fn list(numbers: impl IntoIterator<Item = Number>) -> Value {
    Value::List(numbers.into_iter().map(Value::from).collect())
}

pub fn fold(operator: &str, start: Number, terms: &[Number], budget: &mut Budget) -> Result<Number> {
    terms.iter().try_fold(start, |total, term| total.apply(operator, term, budget))
}

fn on_lists(name: &str, values: &[Value], budget: &mut Budget) -> Result<Option<Value>> {
    Ok(Some(match (name, values) {
        ("len", [items]) => items.list()?.len().into(),
        ("list" | "tuple", [items]) => Value::List(items.list()?.into()),
        ("bool", [value]) => Value::Bool(value.is_true()),
        ("all", [items]) => Value::Bool(items.list()?.iter().all(Value::is_true)),
        ("any", [items]) => Value::Bool(items.list()?.iter().any(Value::is_true)),
        ("sum" | "fsum" | "prod", [items] | [items, _]) => {
            let (operator, neutral) = if name == "prod" { ("*", 1) } else { ("+", 0) };
            let start = values.get(1).map_or(Ok(neutral.into()), Value::number)?;
            fold(operator, start, &numbers(items.list()?)?, budget)?.into()
        }
        ("min" | "max" | "sorted", [items]) => ordered(name, numbers(items.list()?)?, budget)?,
        ("mean" | "fmean", [items]) => {
            let numbers = numbers(items.list()?)?;
            fold("+", 0.into(), &numbers, budget)?.apply("/", &numbers.len().into(), budget)?.into()
        }
        ("min" | "max", [_, _, ..]) => ordered(name, numbers(values)?, budget)?,
        ("dist" | "sumprod", [a, b]) => {
            let (a, b) = (numbers(a.list()?)?, numbers(b.list()?)?);
            if a.len() != b.len() {
                return Err(format!("{name}() needs two lists of one length."));
            }
            let operator = if name == "dist" { "-" } else { "*" };
            let terms: Vec<_> = a.iter().zip(&b).map(|(a, b)| a.apply(operator, b, budget)).collect::<Result<_>>()?;
            if name == "dist" {
                math::call("hypot", &terms, budget)?
            } else {
                fold("+", 0.into(), &terms, budget)?.into()
            }
        }
        _ => return Ok(None),
    }))
}

fn ordered(name: &str, mut numbers: Vec<Number>, budget: &mut Budget) -> Result<Value> {
    for number in &numbers {
        budget.arithmetic(number.bits() * 16, number.bits())?;
    }
    // Exact keys, as sorting needs a total order.
    let mut keys = Vec::new();
    for number in &numbers {
        let infinite = number.fraction().is_err().then(|| number.compare(&0.into()).ok_or("nan has no order."));
        keys.push((infinite.transpose()?.unwrap_or(Ordering::Equal), number.fraction().ok()));
    }
    let mut keyed: Vec<_> = keys.into_iter().zip(numbers.drain(..)).collect();
    keyed.sort_by(|a, b| a.0.cmp(&b.0));
    let mut sorted = keyed.into_iter().map(|(_, number)| number);
    let end = match name {
        "min" => sorted.next(),
        "max" => sorted.next_back(),
        _ => return Ok(list(sorted)),
    };
    end.map(Value::from).ok_or(format!("{name}() needs at least one number."))
}

fn on_numbers(name: &str, numbers: &[Number], budget: &mut Budget) -> Result<Value> {
    for number in numbers {
        budget.arithmetic(number.bits(), number.bits())?;
    }
    Ok(match (name, numbers) {
        ("abs" | "fabs", [x]) => x.clone().abs().into(),
        ("float", [x]) => x.clone().into(),
        ("int" | "trunc", [x]) => x.fraction()?.trunc().into(),
        ("floor", [x]) => x.fraction()?.floor().into(),
        ("ceil", [x]) => x.fraction()?.ceil().into(),
        ("round", [x]) => round_half_even(&x.fraction()?).into(),
        ("round", [x, digits]) => {
            let digits =
                isize::try_from(digits.whole()?).ok().filter(|digits| digits.unsigned_abs() <= MAX_ROUNDING_DIGITS);
            let scale = power_of_ten(digits.ok_or_else(too_large)?);
            budget.result((scale.numerator().bit_len() + scale.denominator().bit_len()) as f64)?;
            Number::Exact(RBig::from(round_half_even(&(x.fraction()? * &scale))) / scale).into()
        }
        ("divmod", [a, b]) => list([a.apply("//", b, budget)?, a.apply("%", b, budget)?]),
        ("pow", [base, exponent]) => base.apply("**", exponent, budget)?.into(),
        ("pow", [base, exponent, modulus]) => {
            modular_power(base.whole()?, exponent.whole()?, modulus.whole()?, budget)?.into()
        }
        ("range", [end]) => range(IBig::ZERO, end.whole()?, IBig::ONE, budget)?,
        ("range", [start, end]) => range(start.whole()?, end.whole()?, IBig::ONE, budget)?,
        ("range", [start, end, step]) => range(start.whole()?, end.whole()?, step.whole()?, budget)?,
        ("isqrt", [n]) => IBig::from(natural(n)?.sqrt()).into(),
        ("factorial" | "perm", [n]) => falling_product(&natural(n)?, n.count()?, false, budget)?.into(),
        ("perm" | "comb", [n, k]) if natural(k)? > natural(n)? => 0.into(),
        ("perm", [n, k]) => falling_product(&natural(n)?, k.count()?, false, budget)?.into(),
        ("comb", [n, k]) => {
            let fewer = Number::from(IBig::from(natural(k)?.min(natural(n)? - natural(k)?)));
            falling_product(&natural(n)?, fewer.count()?, true, budget)?.into()
        }
        ("gcd" | "lcm", _) => {
            let mut result = UBig::from(name == "lcm");
            for number in numbers {
                let whole = number.whole()?.unsigned_abs();
                budget.result((result.bit_len() + whole.bit_len()) as f64)?;
                result = match (name, result.is_zero() || whole.is_zero()) {
                    ("gcd", true) => result + whole,
                    ("gcd", false) => result.gcd(whole),
                    (_, true) => UBig::ZERO,
                    (_, false) => &result / (&result).gcd(&whole) * whole,
                };
            }
            IBig::from(result).into()
        }
        _ => math::call(name, numbers, budget)?,
    })
}

fn natural(number: &Number) -> Result<UBig> {
    UBig::try_from(number.whole()?).map_err(|_| "A number that is not negative is needed here.".into())
}

fn range(start: IBig, end: IBig, step: IBig, budget: &mut Budget) -> Result<Value> {
    if step.is_zero() {
        return Err("The step of range() cannot be zero.".into());
    }
    let length = (RBig::from(&end - &start) / RBig::from(step.clone())).ceil().max(IBig::ZERO);
    let length = usize::try_from(length).unwrap_or(usize::MAX);
    budget.steps(length.saturating_mul(1 + start.bit_len().max(end.bit_len()) / 512))?;
    Ok(list((0..length).map(|index| (&start + &step * index).into())))
}

/// `n (n-1) …` over `count` factors; divided by `count!` if order does not matter.
fn falling_product(n: &UBig, count: usize, unordered: bool, budget: &mut Budget) -> Result<IBig> {
    // Each factor brings at least this many bits.
    let least = if unordered { log2(n) - log2(&count.into()) } else { log2(n) - 1.45 };
    budget.result(least.max(0.0) * count as f64)?;
    let mut product = UBig::ONE;
    for index in 0..count {
        budget.arithmetic(product.bit_len(), n.bit_len())?;
        product *= n - index;
        if unordered {
            product /= index + 1;
        }
    }
    Ok(product.into())
}

fn modular_power(base: IBig, exponent: IBig, modulus: IBig, budget: &mut Budget) -> Result<IBig> {
    let size = (&modulus).unsigned_abs();
    if size <= UBig::ONE {
        return if size.is_zero() { Err("The modulus cannot be zero.".into()) } else { Ok(IBig::ZERO) };
    }
    budget.arithmetic(size.bit_len().saturating_mul(exponent.bit_len()).saturating_mul(4), size.bit_len())?;
    let ring = ConstDivisor::new(size);
    let base = ring.reduce(base);
    let base =
        if exponent < IBig::ZERO { base.inv().ok_or("The base has no inverse for this modulus.")? } else { base };
    let residue = IBig::from(base.pow(&exponent.unsigned_abs()).residue());
    Ok(if modulus < IBig::ZERO && !residue.is_zero() { residue + modulus } else { residue })
}
