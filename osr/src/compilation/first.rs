//! From a warm unit to installed first-tier code, at once and on the engine's thread.

use super::dump::Dump;
use super::preparation::Requests;
use super::queue::Pool;
use super::{Summary, function_of, on_own_stack, unit_of};
use crate::backend::Target;
use crate::code::{Code, Specialization, Stops};
use crate::first::Outcome;
use crate::runtime::Runtime;
use crate::tiering::Record;
use crate::{EventKind, Subject, first};
use perigord::heap::Gc;
use perigord::lifted::Tier;
use perigord_backend::{Annotations, Backend};
use perigord_pe::evaluator::Root;
use std::cell::Cell;
use std::time::{Duration, Instant};

/// A unit that waits for plans is walked again when they come, several times over. With more nodes
/// than this, that takes longer than building them at once.
const LARGEST_WAITING_UNIT: u32 = 1500;

/// What has come of an attempt to compile in the first tier.
pub(crate) enum Attempt {
    Installed(Gc<Code>),
    /// A compiler thread is building plans that it needs.
    Waiting,
    /// The code cache is full.
    NoRoom,
}

impl Runtime {
    pub(crate) fn compile_in_first_tier(
        &self,
        root: Root,
        record: &Record,
    ) -> Result<Attempt, String> {
        if (self.pipeline.requests.get()).is_some_and(|requests| requests.are_pending()) {
            return Ok(Attempt::Waiting);
        }
        let (start, (unit, is_loop)) = (Instant::now(), unit_of(root));
        let allowance = Box::new(Cell::new(0));
        let (nodes, outcome, planning_time) =
            on_own_stack(|| self.walk_plans(root, record, &allowance))?;
        let (attempt, code_bytes) = match outcome? {
            Outcome::Lacks(functions) => {
                // Without a thread, the next attempt builds these itself.
                if Pool::of_process().prepare_thread() {
                    self.pipeline
                        .requests
                        .get_or_init(Requests::new)
                        .add(functions);
                }
                (Attempt::Waiting, 0)
            }
            Outcome::Compiled(compiled)
                if !self.has_room_for(Tier::First, compiled.bytes.len()) =>
            {
                (Attempt::NoRoom, 0)
            }
            Outcome::Compiled(compiled) => {
                let code_bytes = compiled.bytes.len();
                (
                    Attempt::Installed(self.install_first(root, *compiled, allowance)?),
                    code_bytes,
                )
            }
        };
        let (statistics, time) = (&self.statistics, start.elapsed());
        if let Attempt::Installed(_) = attempt {
            let time = time - planning_time;
            self.policy.charge(Tier::First, unit, time);
            statistics.add_first_tier(time, planning_time);
            statistics.first_tier_compilations.increment();
            statistics.first_tier_nodes.add(nodes.into());
            statistics.first_tier_code_bytes.add(code_bytes as u64);
            self.report(unit, is_loop, || EventKind::FirstTierCompiled {
                function: Subject::of(function_of(root), false),
                nodes,
                code_bytes,
                time,
            });
        } else {
            statistics.add_first_tier(Duration::ZERO, time);
        }
        Ok(attempt)
    }

    /// Gives the size of the tree, what has come of it, and how much of the time went into plans.
    fn walk_plans(
        &self,
        root: Root,
        record: &Record,
        allowance: &Cell<i64>,
    ) -> (u32, Result<Outcome, String>, Duration) {
        let (unit, _) = unit_of(root);
        let nodes = (unit.class.size)(unit);
        allowance.set(self.policy.allowance(nodes, record.attempts(Tier::First)));
        let options = first::Options {
            nodes,
            least_outcomes: self.policy.least_outcomes(unit),
            allowance: allowance.as_ptr() as u64,
            compiles_errors: record.compiles_errors.get(),
            is_sampled: self.sampler.is_some(),
            delegates_plans: nodes <= LARGEST_WAITING_UNIT
                && !self.options.is_synchronous()
                && Pool::of_process().is_idle(),
            speculations: &self.speculations.borrow(),
            stress: self.stress.as_ref().map(|stress| stress.next_compilation()),
        };
        let mut compiler = self.pipeline.first_tier.borrow_mut();
        let compiler = compiler.get_or_insert_default();
        let planned_before = compiler.planning_time();
        let outcome = compiler.compile(root, &options);
        (nodes, outcome, compiler.planning_time() - planned_before)
    }

    fn install_first(
        &self,
        root: Root,
        compiled: first::Compiled,
        allowance: Box<Cell<i64>>,
    ) -> Result<Gc<Code>, String> {
        let (serial, (unit, is_loop)) = (self.pipeline.next_serial(Tier::First), unit_of(root));
        if let Some(directory) = &self.options.dump {
            let annotations = Annotations {
                text_bytes: compiled.bytes.len() as u32,
                ..Annotations::default()
            };
            let listing = Target::disassemble(&compiled.bytes, &annotations, true);
            Dump::new(directory, serial, Subject::of(unit, is_loop)).write_first_tier(&listing);
        }
        let specialization = Specialization::of(root, Vec::new());
        let summary = Summary::new(serial);
        let code = (self.registry).create(
            unit,
            Tier::First,
            specialization,
            summary,
            compiled.reliance,
        );
        let stops = Stops::First {
            sites: compiled.sites,
            provenance: compiled.provenance,
            _allowance: allowance,
        };
        (self.make_executable(code, &compiled.bytes, compiled.frame_size, stops))
            .inspect_err(|_| code.discard())?;
        Ok(code)
    }
}
