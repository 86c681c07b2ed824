//! Instruction set extensions.

/// The extensions beyond SSE4.1 that code may use. The default is none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Features {
    /// Three-operand float arithmetic.
    pub avx: bool,
    /// Shifts by any register.
    pub bmi2: bool,
}

impl Features {
    /// What this processor has, or `None` if it lacks even SSE4.1.
    pub fn detect() -> Option<Features> {
        is_x86_feature_detected!("sse4.1").then(|| Features {
            avx: is_x86_feature_detected!("avx"),
            bmi2: is_x86_feature_detected!("bmi2"),
        })
    }
}
