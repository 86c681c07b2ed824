//! The two sorts of root: how a compiled function or loop is entered and left.

use super::objects::{Content, Objects};
use super::words::{Word, Words};
use super::{Evaluator, Path, Result, Root, frames};
use crate::graph::{REGISTER_ARGUMENTS, Storage, Terminator, Value, Values};
use crate::stamp::Stamp;
use perigord::hook::{Arity, FrameHeader, UNWINDING, Unit};
use perigord::lifted::{Binary, Kind};
use smallvec::smallvec;

impl Evaluator<'_> {
    pub(super) fn root(&mut self, root: Root) -> Result<()> {
        match root {
            Root::Function { unit, arity } => self.function_root(unit, arity),
            Root::Loop { unit, frame, tags } => self.loop_root(unit, frame, tags),
        }
    }

    fn parameter(&mut self, stamp: Stamp) -> Value {
        self.builder.add_param(self.builder.current(), stamp)
    }

    fn body(&mut self, unit: &Unit, rest: &[Value], objects: Objects) -> Result<Vec<Path>> {
        let method = (unit.class.body)()
            .method()
            .expect("a unit's body is lifted");
        let address = std::ptr::from_ref(unit) as u64;
        let mut args: Words = smallvec![Word::Constant(address, Kind::Ptr)];
        args.extend(rest.iter().map(|&value| self.word(value)));
        self.pinned.extend(self.parent_frame);
        let mut exits = Vec::new();
        self.method(method, &args, objects, 0, &mut exits)?;
        Ok(exits)
    }

    fn function_root(&mut self, unit: &Unit, arity: Arity) -> Result<()> {
        self.inlining.start(unit, unit.runs.get(), self.options);
        self.parameter(Stamp::non_null(Kind::Ptr));
        let count = self.parameter(Stamp::range(0, i64::MAX));
        let mut objects = Objects::default();
        let arguments = match arity {
            Arity::Fixed(count) => [
                self.fixed_arguments(&mut objects, count as usize),
                self.integer(count.into()),
            ],
            Arity::Unseen | Arity::Varying => [self.varying_arguments(count), count],
        };
        for mut exit in self.body(unit, &arguments, objects)? {
            self.builder.switch_to(exit.block);
            let unwinding = self.integer(UNWINDING);
            let results = self.values(&exit.env[..3]);
            let tag = self.builder.select(results[0], unwinding, results[1]);
            let payload = self.real(&mut exit.objects, results[2]);
            let words = [tag, payload].map(|word| self.builder.resolve(word));
            self.builder
                .terminate(Terminator::Return(Values::from_slice(&words)));
        }
        Ok(())
    }

    /// The address of the arguments, as a virtual array if they come in registers.
    fn fixed_arguments(&mut self, objects: &mut Objects, count: usize) -> Value {
        if count > REGISTER_ARGUMENTS {
            return self.argument_words(|_| Stamp::any(Kind::Ptr))[0];
        }
        let stamps = [self.inlining.tags(), Stamp::any(Kind::Word)];
        let words = self.argument_words(|word| stamps[word % 2]);
        let bytes = count as u32 * 16;
        let (object, array) = self.new_object(objects, Content::new(Storage::Stack { bytes }, 1));
        for (index, &word) in words[..count * 2].iter().enumerate() {
            self.store_virtual(
                objects,
                (object, 0),
                frames::immutable_word(index * 8),
                word,
            );
        }
        array
    }

    fn varying_arguments(&mut self, count: Value) -> Value {
        let words = self.argument_words(|_| Stamp::any(Kind::Ptr));
        let spilled = self.reserve(words.len() as u32 * 8, None);
        for (index, &word) in words.iter().enumerate() {
            self.builder
                .store(frames::immutable_word(index * 8), spilled, word);
        }
        let most = self.integer(REGISTER_ARGUMENTS as u64);
        let is_in_registers = self.builder.binary(Binary::Le, count, most);
        self.builder.select(is_in_registers, spilled, words[0])
    }

    fn argument_words(
        &mut self,
        stamp: impl Fn(usize) -> Stamp,
    ) -> [Value; 2 * REGISTER_ARGUMENTS] {
        std::array::from_fn(|word| self.parameter(stamp(word)))
    }

    fn loop_root(&mut self, unit: &Unit, seen: &FrameHeader, tags: &[u64]) -> Result<()> {
        self.inlining
            .start(unit, unit.iterations.get(), self.options);
        self.parameter(Stamp::non_null(Kind::Ptr));
        let address = self.parameter(Stamp::non_null(Kind::Ptr));
        let mut objects = Objects::default();
        let frame = self.adopt_frame(&mut objects, address, seen, tags);
        for mut exit in self.body(unit, &[frame], objects)? {
            self.builder.switch_to(exit.block);
            self.real(&mut exit.objects, frame);
            let words = smallvec![self.value(exit.env[0]), self.integer(0)];
            self.builder.terminate(Terminator::Return(words));
        }
        Ok(())
    }
}
