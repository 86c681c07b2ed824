//! The functions that stand for instructions. [`Intrinsic`] gives each one's signature.

use super::call::values;
use super::emitter::BOOLEAN;
use super::memory::{Address, Transfer};
use super::value::Value;
use super::{Builder, Flow, Local, refuse};
use crate::lifted::{Binary, Inst, Intrinsic, PollSite, Reg, Target, Tier};

impl Builder {
    pub(super) fn intrinsic(
        &mut self,
        intrinsic: Intrinsic,
        target: &Target,
        arguments: &[Local],
    ) -> Flow<Value> {
        let values = values(arguments);
        let words: Vec<Reg> = values.iter().flat_map(|value| value.registers()).collect();
        let result = self.fresh(target.result);
        let dst = result.first;
        let inst = match (intrinsic, &words[..]) {
            (Intrinsic::Deoptimize, []) => Inst::Deoptimize { line: self.line },
            (Intrinsic::InCompiledCode, []) => Inst::InTier {
                dst,
                tier: Tier::Optimizing,
            },
            (Intrinsic::InFirstTier, []) => Inst::InTier {
                dst,
                tier: Tier::First,
            },
            (Intrinsic::Rarely, []) => Inst::Rarely,
            (Intrinsic::IsConstant, _) => Inst::Move {
                dst,
                src: self.are_constant(&words),
            },
            (Intrinsic::LoopKey, &[key, unit]) => Inst::LoopKey { dst, key, unit },
            (Intrinsic::Machine, []) => Inst::Machine { dst },
            (Intrinsic::PollEntry, []) => Inst::Poll {
                dst,
                site: PollSite::Entry,
            },
            (Intrinsic::PollLoop, []) => Inst::Poll {
                dst,
                site: PollSite::Loop,
            },
            (Intrinsic::PollExplicit, []) => Inst::Poll {
                dst,
                site: PollSite::Explicit,
            },
            (Intrinsic::Profile, &[src, counts]) => Inst::Profile { dst, src, counts },
            (Intrinsic::EnterFrame, &[unit, first, count])
                if let [.., Local::Closure(body)] = *arguments =>
            {
                let frame = self.fresh(self.parameter_type(body, 0));
                self.code.emit(Inst::EnterFrame {
                    dst: frame.first,
                    arguments: [unit, first, count],
                });
                let result = self.apply(body, &[frame])?;
                self.code.emit(Inst::LeaveFrame { frame: frame.first });
                return Ok(result);
            }
            (Intrinsic::CallGuest, &[unit, _, site, first, count]) if result.of.words == 3 => {
                Inst::CallGuest {
                    native: Box::new(target.function()),
                    site,
                    arguments: [unit, first, count],
                    results: [dst, dst + 1, dst + 2],
                }
            }
            (Intrinsic::Reinterpret, _) if words.len() >= result.of.words => {
                return Ok(self.gather(result.of, words));
            }
            (Intrinsic::Convert, [_]) => return self.cast(values[0], result.of),
            (Intrinsic::Index, &[base, index, stride]) => Inst::Index {
                dst,
                base,
                index,
                stride: self.known(stride)? as u32,
            },
            (Intrinsic::Offset, &[base, offset]) => Inst::Offset {
                dst,
                base,
                offset: self.known(offset)? as i32,
            },
            (Intrinsic::Allocate, &[header, bytes]) => Inst::Allocate {
                dst,
                header: self.known(header)? as usize,
                bytes,
            },
            (Intrinsic::Reserve, &[bytes]) => Inst::Reserve { dst, bytes },
            (Intrinsic::Initialize, &[base, ..]) => {
                return self.store(Transfer::Initialize, values[1], base);
            }
            (Intrinsic::Store, &[base, ..]) => return self.store(Transfer::Store, values[1], base),
            (Intrinsic::Unary(op), &[src]) => Inst::Unary { dst, op, src },
            (Intrinsic::Binary(op), &[left, right]) => Inst::Binary {
                dst,
                op,
                left,
                right,
            },
            (Intrinsic::Select, &[condition, if_true, if_false]) => Inst::Select {
                dst,
                condition,
                if_true,
                if_false,
            },
            _ => {
                return refuse(format!(
                    "`{}` does not have the signature of {intrinsic:?}",
                    target.name
                ));
            }
        };
        self.code.emit(inst);
        Ok(result)
    }

    fn store(&mut self, way: Transfer, value: Value, base: Reg) -> Flow<Value> {
        self.transfer(way, value, Address::new(base))?;
        Ok(Value::UNIT)
    }

    fn known(&self, register: Reg) -> Flow<u64> {
        let constant = self.code.constant_in(register);
        constant.map_or_else(|| refuse("an intrinsic needs a constant here".into()), Ok)
    }

    pub(super) fn are_constant(&mut self, words: &[Reg]) -> Reg {
        let [first, rest @ ..] = words else {
            // A value without words is as constant as a literal.
            let literal = self.code.integer(0);
            return self.is_constant(literal);
        };
        let mut all = self.is_constant(*first);
        for &word in rest {
            let this = self.is_constant(word);
            all = self.code.binary(BOOLEAN, Binary::And, all, this);
        }
        all
    }

    fn is_constant(&mut self, src: Reg) -> Reg {
        (self.code).define(BOOLEAN, |dst| Inst::IsConstant { dst, src })
    }
}
