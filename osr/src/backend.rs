//! The choice of a back end. Nothing else in this crate knows a processor.
//!
//! The rest of the crate uses these types only through the traits of `perigord_backend`.

use perigord_backend::Backend;
use perigord_backend::direct::Assembler;

// `Cargo.toml` makes the same choice.
cfg_select! {
    all(target_arch = "x86_64", target_os = "linux", target_env = "gnu") => {
        pub(crate) type Target = perigord_x64::X64;
    }
    _ => {
        pub(crate) type Target = perigord_backend::Absent;
    }
}

pub(crate) type Cache = <Target as Backend>::Cache;
pub(crate) type Installed = <Target as Backend>::Installed;
pub(crate) type Frame = <Target as Backend>::Frame;

/// The first tier's assembler.
pub(crate) type Direct = <Target as Backend>::Assembler;
pub(crate) type Condition = <Direct as Assembler>::Condition;
