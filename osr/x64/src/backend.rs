//! This crate as a [`Backend`].
#![allow(unsafe_code)]

use crate::emit::direct::Direct;
use crate::runtime::{self, Cache, Frame, Installed};
use crate::{convention, disassembly, generate};
use perigord_backend::{
    ARGUMENT_WORDS, Annotations, Backend, Compiled, Error, Handlers, InstalledCode, Options,
    STUB_COUNT,
};
use perigord_pe::graph::Graph;

/// The back end for x86-64 Linux.
pub struct X64;

// SAFETY: the modules that these methods call state their invariants. `tests` runs their code against
// the definition of each operation, and reads every snapshot back from stopped frames.
unsafe impl Backend for X64 {
    type Assembler = Direct;
    type Cache = Cache;
    type Installed = Installed;
    type Frame = Frame;

    const PATCH_BYTES: u32 = convention::TRAP.len() as u32;

    fn compile(graph: &Graph, options: &Options) -> Result<Compiled, Error> {
        generate::compile(graph, options)
    }

    fn disassemble(bytes: &[u8], annotations: &Annotations, offsets: bool) -> String {
        disassembly::disassemble(bytes, annotations, offsets)
    }

    fn stubs<H: Handlers<Frame>>() -> [usize; STUB_COUNT] {
        runtime::stubs::<H>()
    }

    fn interpreter_entry<H: Handlers<Frame>>() -> usize {
        runtime::interpreter_entry::<H>()
    }

    #[inline]
    unsafe fn enter(
        context: usize,
        code: &Installed,
        unit: usize,
        count: usize,
        words: &[u64; ARGUMENT_WORDS],
    ) -> [u64; 2] {
        // SAFETY: the caller's promise.
        unsafe { runtime::enter(context, code.address(), unit, count, words) }
    }

    #[inline]
    fn return_address_slot(exit_sp: usize) -> usize {
        runtime::return_address_slot(exit_sp)
    }

    #[inline]
    unsafe fn frames<C>(
        exit_sp: usize,
        shift: usize,
        frame_size: impl FnMut(usize) -> Option<(u32, C)>,
    ) -> impl Iterator<Item = (Frame, C)> {
        // SAFETY: the caller's promise.
        unsafe { runtime::frames(exit_sp, shift, frame_size) }
    }
}
