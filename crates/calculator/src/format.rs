//! Writes a result, and says when it is not exact.

use dashu_int::IBig;
use dashu_int::ops::{Abs, BitTest, UnsignedAbs};
use dashu_ratio::RBig;

use crate::Result;
use crate::number::{Number, log2, power_of_ten, round_half_even};
use crate::value::Value;

const MAX_WHOLE_DIGITS: isize = 20_000;
const MAX_EXACT_DECIMALS: isize = 60;
const ROUNDED_DIGITS: isize = 20;
const MAX_OUTPUT_BYTES: usize = 30_000;
/// A fraction of up to this size is also shown as one.
const READABLE_FRACTION_BITS: usize = 64;

pub fn result(value: &Value, approximate: bool) -> Result<String> {
    let mut writer = Writer::default();
    writer.value(value)?;
    let note = match value {
        _ if writer.approximate => " (approximate: floating point)".into(),
        _ if approximate => " (from approximate floating-point values)".into(),
        Value::Number(Number::Exact(fraction))
            if writer.rounded && Number::Exact(fraction.clone()).bits() <= READABLE_FRACTION_BITS =>
        {
            format!(" (approximate: rounded from {}/{})", fraction.numerator(), fraction.denominator())
        }
        _ if writer.rounded => " (approximate: rounded)".into(),
        _ => String::new(),
    };
    Ok(writer.text + &note)
}

#[derive(Default)]
struct Writer {
    text: String,
    approximate: bool,
    rounded: bool,
}

impl Writer {
    fn value(&mut self, value: &Value) -> Result<()> {
        match value {
            Value::Bool(truth) => self.text += if *truth { "True" } else { "False" },
            Value::Number(Number::Approximate(float)) => {
                self.approximate |= float.is_finite();
                self.text += &format!("{float:?}").to_lowercase();
            }
            Value::Number(Number::Exact(fraction)) => self.fraction(fraction),
            Value::List(items) => {
                self.text.push('[');
                for (index, item) in items.iter().enumerate() {
                    self.text += if index == 0 { "" } else { ", " };
                    self.value(item)?;
                }
                self.text.push(']');
            }
        }
        if self.text.len() > MAX_OUTPUT_BYTES {
            Err("The list is too long to show. Sum it, or shorten it.".into())
        } else {
            Ok(())
        }
    }

    fn fraction(&mut self, fraction: &RBig) {
        let size = log2(&fraction.numerator().unsigned_abs()) - log2(fraction.denominator());
        let whole_digits = (size * std::f64::consts::LOG10_2).floor() as isize + 1;
        let small_denominator = fraction.denominator().bit_len() <= 4 * MAX_EXACT_DECIMALS as usize;
        let ends = small_denominator && (fraction * power_of_ten(MAX_EXACT_DECIMALS)).denominator().is_one();
        let decimals = match whole_digits {
            ..=MAX_WHOLE_DIGITS if ends => MAX_EXACT_DECIMALS,
            // Money keeps its cents, however large.
            ROUNDED_DIGITS..=MAX_EXACT_DECIMALS => 4,
            _ => ROUNDED_DIGITS - whole_digits,
        };
        let scaled = fraction.clone().abs() * power_of_ten(decimals);
        self.rounded |= !scaled.denominator().is_one();
        if *fraction.numerator() < IBig::ZERO {
            self.text.push('-');
        }
        let scientific = decimals < 0 || (!ends && whole_digits < -5);
        self.text += &decimal(&round_half_even(&scaled).to_string(), decimals, scientific);
    }
}

/// `digits`, with the last `decimals` of them after the point.
fn decimal(digits: &str, decimals: isize, scientific: bool) -> String {
    let with_point = |digits: &str, at: usize| {
        let (whole, fraction) = digits.split_at(at);
        format!("{whole}.{}", fraction.trim_end_matches('0')).trim_end_matches('.').to_owned()
    };
    if scientific {
        return format!("{}e{}", with_point(digits, 1), digits.len() as isize - 1 - decimals);
    }
    let padded = "0".repeat((decimals as usize + 1).saturating_sub(digits.len())) + digits;
    with_point(&padded, padded.len() - decimals as usize)
}
