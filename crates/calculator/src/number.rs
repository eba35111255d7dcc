//! Arithmetic on numbers that are exact until something makes them approximate.

use std::cmp::Ordering;

use dashu_int::ops::{Abs, BitTest, NthRoot, UnsignedAbs};
use dashu_int::{IBig, UBig};
use dashu_ratio::RBig;

use crate::Result;
use crate::budget::{Budget, MAX_BITS, too_large};

/// A fraction that grows past this goes on as an approximation, as reducing it would be slow.
const MAX_DENOMINATOR_BITS: usize = 20_000;

#[derive(Clone, Debug)]
pub enum Number {
    Exact(RBig),
    Approximate(f64),
}

use Number::{Approximate, Exact};

impl From<IBig> for Number {
    fn from(whole: IBig) -> Self {
        Exact(whole.into())
    }
}

impl From<usize> for Number {
    fn from(whole: usize) -> Self {
        Exact(whole.into())
    }
}

pub fn power_of_ten(exponent: isize) -> RBig {
    let power = RBig::from(UBig::from(10u8).pow(exponent.unsigned_abs()));
    if exponent < 0 { RBig::ONE / power } else { power }
}

/// To the nearest whole number, and from a half to the even one.
pub fn round_half_even(value: &RBig) -> IBig {
    let floor = value.floor();
    let twice_the_rest = (value - RBig::from(floor.clone())) * RBig::from(2u8);
    let up = twice_the_rest.cmp(&RBig::ONE).then(if floor.bit(0) { Ordering::Greater } else { Ordering::Less });
    if up.is_gt() { floor + 1 } else { floor }
}

/// The result of floating-point work on `inputs`. As in Python, finite inputs must give a finite result.
pub fn checked(result: f64, inputs: &[f64]) -> Result<Number> {
    if result.is_nan() && !inputs.iter().any(|input| input.is_nan()) {
        return Err("Math domain error: the result is not a real number.".into());
    }
    if result.is_infinite() && inputs.iter().all(|input| input.is_finite()) {
        return Err("The result is infinite, or too large to approximate.".into());
    }
    Ok(Approximate(result))
}

impl Number {
    pub fn bits(&self) -> usize {
        match self {
            Exact(value) => value.numerator().bit_len() + value.denominator().bit_len(),
            Approximate(_) => 64,
        }
    }

    pub fn is_zero(&self) -> bool {
        match self {
            Exact(value) => value.is_zero(),
            Approximate(value) => *value == 0.0,
        }
    }

    pub fn float(&self) -> Result<f64> {
        match self {
            Exact(value) => Some(value.to_f64().value())
                .filter(|float| float.is_finite())
                .ok_or("A number is too large to approximate. Work with logarithms.".into()),
            Approximate(value) => Ok(*value),
        }
    }

    pub fn fraction(&self) -> Result<RBig> {
        match self {
            Exact(value) => Ok(value.clone()),
            Approximate(value) => RBig::try_from(*value).map_err(|_| format!("{value} is not a finite number.")),
        }
    }

    pub fn whole(&self) -> Result<IBig> {
        match self {
            Exact(value) if value.denominator().is_one() => Ok(value.numerator().clone()),
            Exact(_) | Approximate(_) => Err("An exact whole number is needed here.".into()),
        }
    }

    /// A whole number that counts something.
    pub fn count(&self) -> Result<usize> {
        let whole = self.whole()?;
        if whole < IBig::ZERO {
            return Err("A number that is not negative is needed here.".into());
        }
        u32::try_from(whole).map(|count| count as usize).map_err(|_| too_large())
    }

    pub fn compare(&self, other: &Self) -> Option<Ordering> {
        match (self, other) {
            (Exact(a), Exact(b)) => Some(a.cmp(b)),
            (Approximate(a), Approximate(b)) => a.partial_cmp(b),
            (Approximate(a), Exact(b)) => a.partial_cmp(&b.to_f64().value().clamp(f64::MIN, f64::MAX)),
            (Exact(_), Approximate(_)) => other.compare(self).map(Ordering::reverse),
        }
    }

    pub fn negated(self) -> Self {
        match self {
            Exact(value) => Exact(-value),
            Approximate(value) => Approximate(-value),
        }
    }

    pub fn abs(self) -> Self {
        match self {
            Exact(value) => Exact(value.abs()),
            Approximate(value) => Approximate(value.abs()),
        }
    }

    pub fn apply(&self, operator: &str, other: &Self, budget: &mut Budget) -> Result<Self> {
        budget.arithmetic(self.bits(), other.bits())?;
        if matches!(operator, "/" | "//" | "%") && other.is_zero() {
            return Err("Division by zero.".into());
        }
        match (operator, self, other) {
            ("**", ..) => self.power(other, budget),
            ("&", ..) => Ok((self.whole()? & other.whole()?).into()),
            ("|", ..) => Ok((self.whole()? | other.whole()?).into()),
            (">>", ..) => Ok((self.whole()? >> other.count()?).into()),
            ("<<", ..) => {
                budget.result(self.bits() as f64 + other.count()? as f64)?;
                Ok((self.whole()? << other.count()?).into())
            }
            (_, Exact(a), Exact(b)) => bounded(exactly(operator, a, b)),
            // A huge or tiny exact number may have no float, though the result has one.
            (_, a, b) => match (a.fraction(), b.fraction()) {
                (Ok(a), Ok(b)) if self.bits().max(other.bits()) > 1000 => {
                    Exact(exactly(operator, &a, &b)).float().map(Approximate)
                }
                _ => approximately(operator, a.float()?, b.float()?),
            },
        }
    }

    fn power(&self, exponent: &Self, budget: &mut Budget) -> Result<Self> {
        if self.is_zero() && exponent.compare(&0.into()) == Some(Ordering::Less) {
            return Err("Division by zero.".into());
        }
        if let (Exact(base), Exact(exponent)) = (self, exponent)
            && let Some(root) = exact_root(base, exponent.denominator())
        {
            let times = exponent.numerator();
            let scale = times.unsigned_abs().to_f64().value().min(f64::MAX);
            let [top, bottom] = [&root.numerator().unsigned_abs(), root.denominator()].map(|whole| log2(whole) * scale);
            if bottom <= MAX_DENOMINATOR_BITS as f64 {
                budget.result(top)?;
                // Only 0, 1 and -1 get here with a huge exponent, and only its parity matters to them.
                let count = usize::try_from(times.unsigned_abs()).unwrap_or(2 + usize::from(times.bit(0)));
                let (numerator, denominator) = (root.numerator().pow(count), root.denominator().pow(count));
                let power = RBig::from_parts(numerator, denominator);
                return bounded(if *times < IBig::ZERO { RBig::ONE / power } else { power });
            }
        }
        let (base, times) = (self.float()?, exponent.float()?);
        let result = match self {
            // Near 1, as in compound interest, rounding the base first would lose most of its digits.
            Exact(exact) if (base - 1.0).abs() < 0.01 => {
                libm::exp(times * libm::log1p((exact - RBig::ONE).to_f64().value()))
            }
            Exact(_) | Approximate(_) => libm::pow(base, times),
        };
        checked(result, &[base, times])
    }
}

/// Of a whole number of any size. Zero counts as one.
pub fn log2(whole: &UBig) -> f64 {
    let dropped = whole.bit_len().saturating_sub(64);
    libm::log2((whole >> dropped).to_f64().value().max(1.0)) + dropped as f64
}

fn exactly(operator: &str, a: &RBig, b: &RBig) -> RBig {
    match operator {
        "+" => a + b,
        "-" => a - b,
        "*" => a * b,
        "/" => a / b,
        "//" => (a / b).floor().into(),
        _ => a - b * RBig::from((a / b).floor()),
    }
}

fn approximately(operator: &str, a: f64, b: f64) -> Result<Number> {
    // Python's remainder has the sign of the divisor.
    let remainder = || match a % b {
        rest if rest != 0.0 && (rest < 0.0) != (b < 0.0) => rest + b,
        rest => rest,
    };
    let result = match operator {
        "+" => a + b,
        "-" => a - b,
        "*" => a * b,
        "/" => a / b,
        "//" => ((a - remainder()) / b).round(),
        _ => remainder(),
    };
    checked(result, &[a, b])
}

fn bounded(value: RBig) -> Result<Number> {
    let (top, bottom) = (value.numerator().bit_len(), value.denominator().bit_len());
    if top.max(bottom) > MAX_BITS {
        return Err(too_large());
    }
    let unwieldy = top.min(bottom) > MAX_DENOMINATOR_BITS;
    let value = Exact(value);
    if unwieldy { value.float().map(Approximate) } else { Ok(value) }
}

/// The root of this degree, if it is a fraction.
pub fn exact_root(value: &RBig, degree: &UBig) -> Option<RBig> {
    if degree.is_one() {
        return Some(value.clone());
    }
    let degree = usize::try_from(degree).ok().filter(|&degree| degree <= 64)?;
    let root = |whole: &UBig| {
        let small = whole.bit_len() <= MAX_DENOMINATOR_BITS;
        small.then(|| NthRoot::nth_root(whole, degree)).filter(|root| root.pow(degree) == *whole)
    };
    let numerator = UBig::try_from(value.numerator().clone()).ok()?;
    Some(RBig::from_parts(root(&numerator)?.into(), root(value.denominator())?))
}
