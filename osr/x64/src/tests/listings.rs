//! The code of small graphs, pinned.

use super::calls::fibonacci;
use super::sketch::{FLOAT, INT, POINTER, REFERENCE, Sketch};
use crate::generate::compile;
use insta::assert_snapshot;
use perigord::hook::Arity;
use perigord::lifted::{Binary, Kind, PollSite, Unary, Width};
use perigord_backend::{Entry, Options};
use perigord_pe::graph::{Graph, Op};

const MACHINE: usize = 0x7000_0000_0000;

fn listing_as(graph: &Graph, entry: Entry) -> String {
    let options = Options {
        baseline: true,
        check: true,
        ..Options::new(MACHINE, entry)
    };
    compile(graph, &options)
        .unwrap()
        .disassembly::<crate::backend::X64>(false)
        .replace("  nop\n", "")
}

fn listing(sketch: &Sketch) -> String {
    listing_as(&sketch.graph, Entry::Loop)
}

#[test]
fn a_counting_loop_takes_one_branch_for_each_iteration() {
    let (mut sketch, [limit]) = Sketch::new([INT]);
    let (head, [counter, sum]) = sketch.block_with([INT, INT]);
    let zero = sketch.int(0);
    sketch.jump(head, &[zero, zero]);
    sketch.block = head;
    let goes_on = sketch.binary(Binary::Lt, counter, limit);
    let done = sketch.branch(goes_on, 0.99);
    let total = sketch.checked(Binary::Add, sum, counter, &[sum, counter, limit]);
    let next = sketch.with_int(Binary::Add, counter, 1);
    sketch.emit(
        Op::Poll(PollSite::Loop),
        &[],
        &[],
        Some(&[total, next, limit]),
    );
    sketch.jump(head, &[next, total]);
    sketch.block = done;
    sketch.give(sum);
    assert_snapshot!(listing(&sketch), @"
      push rbp
      mov rbp, rsp
      xor esi, esi
      xor edx, edx
      jmp L1
    L0:
      add rdx, rsi
      jo L2
      add rsi, 1
      cmp rsp, [r15]
      jb L3
    L1:
      cmp rsi, rax
      jl L0
      xor eax, eax
      pop rbp
      ret
    L2:
      sub rdx, rsi
      call qword ptr [r15+0x18]  ; overflow
    L3:
      call qword ptr [r15+0x18]  ; poll
      jmp L1
    ");
}

#[test]
fn a_float_loop_stays_in_xmm_registers_even_for_its_snapshot() {
    let (mut sketch, [array, length]) = Sketch::new([POINTER, INT]);
    let (head, [index, sum]) = sketch.block_with([INT, FLOAT]);
    let start = [sketch.int(0), sketch.float(0.0)];
    sketch.jump(head, &start);
    sketch.block = head;
    let element = sketch.value(Op::Index(16), &[array, index], POINTER);
    let (tag, bits) = (
        sketch.load(element, 0, Width::Word),
        sketch.unary(Unary::FloatToBits, sum),
    );
    let is_float = sketch.with_int(Binary::Eq, tag, 3);
    sketch.guard(is_float, true, &[bits, index]);
    let payload = sketch.load(element, 8, Width::Word);
    let float = sketch.unary(Unary::BitsToFloat, payload);
    let (total, next) = (
        sketch.binary(Binary::FAdd, float, sum),
        sketch.with_int(Binary::Add, index, 1),
    );
    let goes_on = sketch.binary(Binary::ULt, next, length);
    let done = sketch.branch(goes_on, 0.99);
    sketch.jump(head, &[next, total]);
    sketch.block = done;
    sketch.give(total);
    assert_snapshot!(listing(&sketch), @"
      push rbp
      mov rbp, rsp
      xor esi, esi
      xorps xmm2, xmm2
    L0:
      lea r10, [rsi+rsi]
      cmp qword ptr [rax+r10*8], 3
      jne L1
      addsd xmm2, [rax+r10*8+8]
      add rsi, 1
      cmp rsi, rdx
      jb L0
      movq rdx, xmm2
      xor eax, eax
      pop rbp
      ret
    L1:
      call qword ptr [r15+0x18]  ; guard
    ");
}

#[test]
fn a_load_is_not_folded_past_a_store_and_a_rare_path_goes_last() {
    let (mut sketch, [object]) = Sketch::new([REFERENCE]);
    let (merge, [result]) = sketch.block_with([INT]);
    let (before, one) = (sketch.load(object, 8, Width::Word), sketch.int(1));
    let global = sketch.constant(MACHINE as u64 + 0x400, Kind::Ptr);
    sketch.store(global, 8, Width::Word, one);
    let is_rare = sketch.with_int(Binary::Eq, before, 5);
    let common = sketch.branch(is_rare, 0.01);
    sketch.jump(merge, &[one]);
    sketch.block = common;
    let byte = sketch.load(object, 16, Width::U8);
    sketch.jump(merge, &[byte]);
    sketch.block = merge;
    sketch.give(result);
    assert_snapshot!(listing(&sketch), @"
      push rbp
      mov rbp, rsp
      mov rsi, [rax+8]
      mov qword ptr [r15+0x408], 1
      cmp rsi, 5
      je L1
      movzx edx, byte ptr [rax+0x10]
    L0:
      xor eax, eax
      pop rbp
      ret
    L1:
      mov edx, 1
      jmp L0
    ");
}

#[test]
fn a_recursive_function_calls_itself_directly() {
    let entry = Entry::Function {
        unit: 0x1000,
        arity: Arity::Fixed(1),
    };
    assert_snapshot!(listing_as(&fibonacci(0x1000), entry), @"
      cmp rsi, 1
      jne L3
    L0:
      push rbp
      mov rbp, rsp
      sub rsp, 0x10
      cmp rsp, [r15]
      jb L4
    L1:
      cmp rax, 2
      jge L2
      mov rdx, rax
      xor eax, eax
      add rsp, 0x10
      pop rbp
      ret
    L2:
      mov rdx, rax
      lea rax, [rdx-1]
      mov [rbp-0x10], rdx
      call L0
      mov [rbp-8], rdx
      mov rdx, [rbp-0x10]
      lea rax, [rdx-2]
      call L0
      mov rax, rdx
      mov rdx, [rbp-8]
      add rdx, rax
      jo L5
      xor eax, eax
      add rsp, 0x10
      pop rbp
      ret
    L3:
      jmp qword ptr [r15+0x28]  ; interpreter
    L4:
      call qword ptr [r15+0x18]  ; poll
      jmp L1
    L5:
      sub rdx, rax
      call qword ptr [r15+0x18]  ; overflow
    ");
}
