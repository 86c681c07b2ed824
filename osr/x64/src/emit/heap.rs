//! Inline allocation and the write barrier.

use super::assembler::{Assembler, Memory, asm, with_memory};
use super::{Deferred, Emitter};
use crate::convention::{ALLOCATION_STUB, CONTEXT, SCRATCH};
use crate::ir::{Address, Arithmetic, Base, Condition, Input, Reg, Source};
use perigord::lifted::Width;
use perigord_backend::heap::{Bump, Cards};

const HEADER_BYTES: i32 = 8;

impl Assembler {
    pub(super) fn mark_card(&mut self, address: Address, cards: Cards) {
        self.load_address(SCRATCH, Memory::of(address));
        asm!(self; shr r11, cards.shift as i8; and r11d, cards.mask as i32);
        let table = Source::Memory(Address::new(Base::Context, cards.table));
        self.in_place(Arithmetic::Add, SCRATCH, table);
        asm!(self; mov BYTE [r11], cards.dirty as i8);
    }

    /// Puts the run's next cell in `to`. The flags say `Above` if the run has no room for it.
    pub(super) fn compare_bump(&mut self, to: u8, bump: Bump) {
        let cursor = Memory::at(CONTEXT, bump.cursor);
        self.load(Reg::General(to), Width::Word, cursor);
        self.load_address(SCRATCH, Memory::at(to, bump.cell_bytes));
        with_memory!(self, [cmp r11,], Memory::at(CONTEXT, bump.limit), []);
    }

    /// Follows [`Assembler::compare_bump`], and leaves the address of the cell's value in `to`.
    pub(super) fn take_from_bump(&mut self, to: u8, header: u64, bump: Bump) {
        let cursor = Memory::at(CONTEXT, bump.cursor);
        self.store(Width::Word, cursor, Input::Register(Reg::General(SCRATCH)));
        self.store(Width::Word, Memory::at(to, 0), Input::Constant(header));
        self.in_place(Arithmetic::Add, to, Source::Constant(HEADER_BYTES as u64));
    }

    pub(super) fn call_allocator(&mut self, to: u8, header: u64, bytes: Input) {
        for argument in [Input::Constant(header), bytes] {
            let register = self.in_register(argument);
            asm!(self; push Rq(register));
        }
        asm!(self; call QWORD [BYTE r15 + ALLOCATION_STUB as i8]);
        self.copy(Reg::General(to), Reg::General(SCRATCH));
    }
}

impl Emitter<'_> {
    pub(super) fn allocate(&mut self, to: u8, header: u64, bytes: Input, bump: Option<Bump>) {
        let Some(bump) = bump else {
            return self.allocate_slowly(to, header, bytes);
        };
        let resume = self.assembler.label();
        let slow = self.defer(Deferred::Allocate {
            to,
            header,
            bytes,
            resume,
        });
        self.assembler.compare_bump(to, bump);
        self.assembler.jump_if(Condition::Above, slow);
        self.assembler.take_from_bump(to, header, bump);
        self.assembler.place(resume);
    }

    pub(super) fn allocate_slowly(&mut self, to: u8, header: u64, bytes: Input) {
        self.assembler.call_allocator(to, header, bytes);
        self.remark("allocate");
    }
}
