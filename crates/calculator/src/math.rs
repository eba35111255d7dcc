//! The functions of `math` on real numbers. Most give approximations.

use std::f64::consts::{LN_2, LN_10};

use dashu_int::ops::UnsignedAbs;
use dashu_int::{IBig, UBig};
use dashu_ratio::RBig;

use crate::Result;
use crate::budget::Budget;
use crate::functions::fold;
use crate::number::Number::{self, Approximate, Exact};
use crate::number::{checked, exact_root, log2, round_half_even};
use crate::value::Value;

pub fn call(name: &str, numbers: &[Number], budget: &mut Budget) -> Result<Value> {
    let pair = |a: Number, b: Number| Value::List([a.into(), b.into()].into());
    Ok(match (name, numbers) {
        ("sqrt", [x]) => root(x, 2, libm::sqrt)?.into(),
        ("cbrt", [x]) if x.float()? < 0.0 => root(&x.clone().negated(), 3, libm::cbrt)?.negated().into(),
        ("cbrt", [x]) => root(x, 3, libm::cbrt)?.into(),
        ("hypot", _) => {
            let squares: Vec<_> = numbers.iter().map(|x| x.apply("*", x, budget)).collect::<Result<_>>()?;
            root(&fold("+", 0.into(), &squares, budget)?, 2, libm::sqrt)?.into()
        }
        ("log" | "ln", [x]) => checked(ln(x)?, &[])?.into(),
        ("log2", [x]) => logarithm(x, &2.into(), LN_2, budget)?.into(),
        ("log10", [x]) => logarithm(x, &10.into(), LN_10, budget)?.into(),
        ("log", [x, base]) => logarithm(x, base, ln(base)?, budget)?.into(),
        ("fmod" | "remainder", [x, y]) => {
            let quotient = x.apply("/", y, budget).and_then(|_| Ok(x.fraction()? / y.fraction()?))?;
            let times = if name == "fmod" { quotient.trunc() } else { round_half_even(&quotient) };
            Exact(x.fraction()? - y.fraction()? * RBig::from(times)).into()
        }
        ("modf", [x]) => {
            let whole = Number::from(x.fraction()?.trunc());
            pair(x.apply("-", &whole, budget)?, whole)
        }
        ("frexp", [x]) => {
            let (mantissa, exponent) = libm::frexp(x.float()?);
            pair(Approximate(mantissa), IBig::from(exponent).into())
        }
        ("ldexp", [x, n]) => x.apply("*", &Number::from(2).apply("**", &n.whole()?.into(), budget)?, budget)?.into(),
        ("fma", [x, y, z]) => x.apply("*", y, budget)?.apply("+", z, budget)?.into(),
        ("copysign", [x, y]) if y.float()?.is_sign_negative() => x.clone().abs().negated().into(),
        ("copysign", [x, _]) => x.clone().abs().into(),
        ("atan2", [y, x]) => Approximate(libm::atan2(y.float()?, x.float()?)).into(),
        ("nextafter", [x, y]) => Approximate(libm::nextafter(x.float()?, y.float()?)).into(),
        ("isfinite", [x]) => Value::Bool(x.fraction().is_ok()),
        ("isinf", [x]) => Value::Bool(matches!(x, Approximate(x) if x.is_infinite())),
        ("isnan", [x]) => Value::Bool(matches!(x, Approximate(x) if x.is_nan())),
        ("isclose", [a, b, relative, absolute]) => {
            let (a, b) = (a.float()?, b.float()?);
            let tolerance = absolute.float()?.max(relative.float()? * a.abs().max(b.abs()));
            Value::Bool(a == b || ((a - b).is_finite() && (a - b).abs() <= tolerance))
        }
        (_, [x]) if let Some(function) = of_one_float(name) => checked(function(x.float()?), &[x.float()?])?.into(),
        _ => {
            let count = numbers.len();
            return Err(format!(
                "There is no function {name}() of {count} arguments. Only numeric built-ins and math are here."
            ));
        }
    })
}

fn of_one_float(name: &str) -> Option<fn(f64) -> f64> {
    Some(match name {
        "sin" => libm::sin,
        "cos" => libm::cos,
        "tan" => libm::tan,
        "asin" => libm::asin,
        "acos" => libm::acos,
        "atan" => libm::atan,
        "sinh" => libm::sinh,
        "cosh" => libm::cosh,
        "tanh" => libm::tanh,
        "asinh" => libm::asinh,
        "acosh" => libm::acosh,
        "atanh" => libm::atanh,
        "exp" => libm::exp,
        "exp2" => libm::exp2,
        "expm1" => libm::expm1,
        "log1p" => libm::log1p,
        "erf" => libm::erf,
        "erfc" => libm::erfc,
        "gamma" => libm::tgamma,
        "lgamma" => libm::lgamma,
        "degrees" => f64::to_degrees,
        "radians" => f64::to_radians,
        "ulp" => |x| x.abs().next_up() - x.abs(),
        _ => return None,
    })
}

fn root(x: &Number, degree: u8, approximate: fn(f64) -> f64) -> Result<Number> {
    match x {
        Exact(value) if let Some(root) = exact_root(value, &degree.into()) => Ok(Exact(root)),
        Exact(_) | Approximate(_) => checked(approximate(x.float()?), &[x.float()?]),
    }
}

/// Also of an exact number that is too large or too small for a float.
fn ln(x: &Number) -> Result<f64> {
    if x.compare(&0.into()).is_none_or(|order| order.is_le()) {
        return Err("Math domain error: a logarithm needs a number above zero.".into());
    }
    Ok(match (x, x.float()) {
        (Exact(value), Ok(float)) if (float - 1.0).abs() < 0.01 => libm::log1p((value - RBig::ONE).to_f64().value()),
        (Exact(value), Err(_) | Ok(..f64::MIN_POSITIVE)) => {
            let numerator: UBig = value.numerator().unsigned_abs();
            (log2(&numerator) - log2(value.denominator())) * LN_2
        }
        (_, float) => libm::log(float?),
    })
}

/// Exact where `x` is a whole power of `base`.
fn logarithm(x: &Number, base: &Number, ln_base: f64, budget: &mut Budget) -> Result<Number> {
    let approximate = checked(ln(x)? / ln_base, &[])?;
    let nearest = Number::from(round_half_even(&approximate.fraction()?));
    let is_power = match (x, base.apply("**", &nearest, budget)) {
        (Exact(x), Ok(Exact(power))) => *x == power,
        _ => false,
    };
    Ok(if is_power { nearest } else { approximate })
}
