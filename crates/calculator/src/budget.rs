//! Bounds the work of one evaluation, by counting it before it is done.

use crate::Result;

/// About 100,000 digits.
pub const MAX_BITS: usize = 333_000;
/// In rough nanoseconds.
const MAX_WORK: u64 = 600_000_000;
const STEP_WORK: u64 = 100;

#[derive(Default)]
pub struct Budget(u64);

impl Budget {
    pub fn steps(&mut self, count: usize) -> Result<()> {
        self.spend((count as u64).saturating_mul(STEP_WORK))
    }

    /// Schoolbook arithmetic on numbers of these sizes, which no operation that we use exceeds.
    pub fn arithmetic(&mut self, a_bits: usize, b_bits: usize) -> Result<()> {
        self.spend((a_bits as u64 / 64 + 4).saturating_mul(b_bits as u64 / 64 + 4))
    }

    /// Makes room for a result of about this size.
    pub fn result(&mut self, bits: f64) -> Result<()> {
        if bits > MAX_BITS as f64 {
            return Err(too_large());
        }
        self.arithmetic(bits as usize, bits as usize / 4)
    }

    fn spend(&mut self, work: u64) -> Result<()> {
        self.0 = self.0.saturating_add(work);
        if self.0 > MAX_WORK { Err("That is too much work. Use a formula, or fewer terms.".into()) } else { Ok(()) }
    }
}

pub fn too_large() -> String {
    "The result is too large: over 100,000 digits. Work with logarithms, or with pow(a, b, modulus).".into()
}
