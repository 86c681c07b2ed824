//! From a warm unit to installed first-tier code, at once and on the engine's thread.

use super::dump::Dump;
use super::{Summary, on_own_stack, unit_of};
use crate::code::{Code, Reliance, Specialization, Stops};
use crate::runtime::Runtime;
use crate::tiering::Record;
use crate::{EventKind, Subject, first, lower};
use perigord::heap::Gc;
use perigord::lifted::Tier;
use perigord_pe::evaluator::Root;
use perigord_x64::{Annotations, Features};
use std::cell::Cell;
use std::time::Instant;

impl Runtime {
    /// `None` if the code cache has no room.
    pub(crate) fn compile_in_first_tier(
        &self,
        root: Root,
        record: &Record,
    ) -> Result<Option<Gc<Code>>, String> {
        let (start, (unit, is_loop)) = (Instant::now(), unit_of(root));
        let mut compiler = self.pipeline.first_tier.borrow_mut();
        let planned_before = compiler.planning_time();
        let allowance = Box::new(Cell::new(0));
        let features = Features::detect().ok_or_else(|| lower::Error::Processor.to_string())?;
        let (nodes, compiled) = on_own_stack(|| {
            let nodes = (unit.class.size)(unit);
            allowance.set(self.policy.allowance(nodes, record.attempts(Tier::First)));
            let options = first::Options {
                nodes,
                allowance: allowance.as_ptr() as u64,
                compiles_errors: record.compiles_errors.get(),
                keeps_positions: self.sampler.is_some(),
                features,
                speculations: &self.speculations.borrow(),
                stress: self.stress.as_ref().map(|stress| stress.next_compilation()),
            };
            (nodes, compiler.compile(root, &options))
        })?;
        let planning_time = compiler.planning_time() - planned_before;
        drop(compiler);
        let compiled = compiled?;
        let (serial, code_bytes) = (self.pipeline.next_serial(), compiled.bytes.len());
        if let Some(directory) = &self.options.dump {
            let annotations = Annotations {
                text_bytes: code_bytes as u32,
                ..Annotations::default()
            };
            let listing = perigord_x64::disassemble(&compiled.bytes, &annotations, true);
            Dump::new(directory, serial, Subject::of(unit, is_loop)).write(
                "first-tier",
                "asm",
                &listing,
            );
        }
        let has_room = self.has_room_for(code_bytes);
        let code = has_room.then(|| self.install_first(root, serial, compiled, allowance));
        let code = code.transpose()?;

        let time = start.elapsed();
        self.policy.charge(Tier::First, time);
        let (statistics, time) = (&self.statistics, time - planning_time);
        statistics.add_first_tier(time, planning_time);
        if has_room {
            statistics.first_tier_compilations.increment();
            statistics.first_tier_nodes.add(nodes.into());
            statistics.first_tier_code_bytes.add(code_bytes as u64);
            self.report(unit, is_loop, || EventKind::FirstTierCompiled {
                nodes,
                code_bytes,
                time,
            });
        }
        Ok(code)
    }

    fn install_first(
        &self,
        root: Root,
        serial: u64,
        compiled: first::Compiled,
        allowance: Box<Cell<i64>>,
    ) -> Result<Gc<Code>, String> {
        let reliance = Reliance {
            dependencies: compiled.dependencies,
            constants: compiled.constants,
            owned: compiled.owned,
        };
        let specialization = Specialization::of(root, Vec::new());
        let summary = Summary::new(serial);
        let code = (self.registry).create(
            unit_of(root).0,
            Tier::First,
            specialization,
            summary,
            reliance,
        );
        let stops = Stops::First {
            sites: compiled.sites,
            positions: compiled.positions,
            _allowance: allowance,
        };
        (self.make_executable(code, &compiled.bytes, compiled.frame_size, stops))
            .inspect_err(|_| code.discard())?;
        Ok(code)
    }
}
