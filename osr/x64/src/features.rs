//! Instruction set extensions.

use perigord_backend::Error;

/// The extensions beyond SSE4.1 that code may use. The default is none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Features {
    /// Three-operand float arithmetic.
    pub avx: bool,
    /// Shifts by any register.
    pub bmi2: bool,
}

impl Features {
    /// What this processor has. Fails if it lacks even SSE4.1.
    pub fn detect() -> Result<Features, Error> {
        if !is_x86_feature_detected!("sse4.1") {
            return Err(Error::Processor("SSE4.1"));
        }
        Ok(Features {
            avx: is_x86_feature_detected!("avx"),
            bmi2: is_x86_feature_detected!("bmi2"),
        })
    }
}
