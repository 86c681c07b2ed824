//! Generated code as text.

use iced_x86::{Decoder, DecoderOptions, Formatter, Instruction, IntelFormatter, Mnemonic, OpKind};
use perigord_backend::Annotations;
use std::fmt::Write;

/// Intel syntax with a label for each jump target. With `offsets`, each line starts with its own.
pub fn disassemble(bytes: &[u8], annotations: &Annotations, offsets: bool) -> String {
    let text = &bytes[..annotations.text_bytes as usize];
    let instructions: Vec<Instruction> = Decoder::new(64, text, DecoderOptions::NONE)
        .into_iter()
        .collect();
    let mut labels: Vec<u64> = instructions.iter().filter_map(target).collect();
    labels.sort_unstable();
    labels.dedup();

    let mut formatter = formatter();
    let mut remarks = annotations.remarks.iter().peekable();
    let mut listing = String::new();
    for instruction in &instructions {
        if let Ok(label) = labels.binary_search(&instruction.ip()) {
            _ = writeln!(listing, "L{label}:");
        }
        if offsets {
            _ = write!(listing, "  {:04x}", instruction.ip());
        }
        listing.push_str("  ");
        write_instruction(&mut listing, &mut formatter, instruction, &labels);
        while let Some((_, remark)) =
            remarks.next_if(|(end, _)| u64::from(*end) <= instruction.next_ip())
        {
            _ = write!(listing, "  ; {remark}");
        }
        listing.push('\n');
    }
    listing
}

fn target(instruction: &Instruction) -> Option<u64> {
    (instruction.op0_kind() == OpKind::NearBranch64).then(|| instruction.near_branch64())
}

fn write_instruction(
    listing: &mut String,
    formatter: &mut IntelFormatter,
    instruction: &Instruction,
    labels: &[u64],
) {
    if let Some(label) = target(instruction).and_then(|target| labels.binary_search(&target).ok()) {
        formatter.format_mnemonic(instruction, listing);
        _ = write!(listing, " L{label}");
    } else if instruction.mnemonic() == Mnemonic::Nop {
        listing.push_str("nop");
    } else {
        formatter.format(instruction, listing);
    }
}

fn formatter() -> IntelFormatter {
    let mut formatter = IntelFormatter::new();
    let options = formatter.options_mut();
    options.set_space_after_operand_separator(true);
    options.set_hex_prefix("0x");
    options.set_hex_suffix("");
    options.set_uppercase_hex(false);
    options.set_signed_immediate_operands(true);
    options.set_show_branch_size(false);
    formatter
}
