//! What each SASS opcode means for timing, from sm_35 to sm_121.
//!
//! NVIDIA's mnemonics are regular, so the table lists exceptions and then goes by the family that
//! a name's spelling shows. That also covers opcodes that do not exist yet.

use crate::workload::{Access, Barrier, Kind, Space, Unit};

/// The first binary version with branch and texture units of their own.
const VOLTA: u32 = 70;

pub struct Meaning {
    pub unit: Unit,
    pub kind: Kind,
    /// Whether the space depends on the address; `kind` then says global.
    pub generic: bool,
    /// The bytes per lane that the opcode states, which the tracer sometimes misreports.
    pub width: Option<u8>,
}

pub fn meaning(opcode: &[u8], binary_version: u32, has_addresses: bool) -> Meaning {
    let mut parts = opcode.split(|&byte| byte == b'.');
    let name = parts.next().unwrap_or_default();
    let has = |modifier: &[u8]| parts.clone().any(|part| part == modifier);
    let plain = |unit, kind| Meaning { unit, kind, generic: false, width: None };
    if let Some((space, mut access)) = memory(name, has_addresses) {
        if access == Access::Load && (has(b"BYPASS") || has(b"STRONG") && has(b"GPU")) {
            access = Access::LoadL2;
        }
        let kind = Kind::Memory(space.unwrap_or(Space::Global), access);
        let width = parts.find_map(width);
        return Meaning { unit: Unit::Memory, kind, generic: space.is_none(), width };
    }
    match (name, unit(name)) {
        (b"EXIT", _) => plain(Unit::Control, Kind::Exit),
        (b"BAR", _) => plain(Unit::Control, Kind::Barrier(barrier(parts))),
        (b"MEMBAR", _) => plain(Unit::Memory, Kind::Fence),
        (_, Unit::Branch | Unit::Texture) if (1..VOLTA).contains(&binary_version) => {
            plain(Unit::Int, Kind::Compute)
        }
        (_, unit) => plain(unit, Kind::Compute),
    }
}

/// The space, unless it is generic, and the access.
fn memory(name: &[u8], has_addresses: bool) -> Option<(Option<Space>, Access)> {
    use {Access::*, Space::*};
    Some(match name {
        b"LD" => (None, Load),
        b"ST" => (None, Store),
        b"ATOM" | b"RED" => (None, Atomic),
        b"LDG" | b"LDGSTS" => (Some(Global), Load),
        b"STG" => (Some(Global), Store),
        b"ATOMG" | b"REDG" => (Some(Global), Atomic),
        b"LDL" => (Some(Local), Load),
        b"STL" => (Some(Local), Store),
        b"LDS" | b"LDSM" | b"LDSLK" => (Some(Shared), Load),
        b"STS" | b"STSCUL" => (Some(Shared), Store),
        b"ATOMS" => (Some(Shared), Atomic),
        _ if !has_addresses => return None,
        // Constants come from a cache of their own, and the others use tensor memory.
        b"LDC" | b"LDCU" | b"LDT" | b"LDTM" | b"STT" | b"STTM" => return None,
        b"STSM" | b"STAS" => (Some(Shared), Store),
        b"REDAS" => (Some(Shared), Atomic),
        [b'L', b'D', ..] | [b'S', b'U', b'L', b'D', ..] => (None, Load),
        [b'S', b'T', ..] | [b'S', b'U', b'S', b'T', ..] => (None, Store),
        [b'A', b'T', b'O', b'M', ..] | b"SUATOM" | b"SURED" => (None, Atomic),
        _ => return None,
    })
}

fn unit(name: &[u8]) -> Unit {
    match name {
        b"MUFU" => Unit::Sfu,
        b"FLO" | b"FRND" | b"FENCE" | b"DEPBAR" | [b'F', b'2', ..] => Unit::Int,
        // Accel-Sim runs these two half-precision opcodes at the full interval.
        b"RRO" | b"HMUL2" | b"HMNMX2" => Unit::Sp,
        b"BRA" | b"BRX" | b"BRXU" | b"JMP" | b"JMX" | b"JMXU" | b"CALL" | b"RET" | b"RTT"
        | b"BSSY" | b"BSYNC" | b"BREAK" | b"BMOV" | b"BPT" | b"KILL" | b"WARPSYNC" | b"YIELD"
        | b"NANOSLEEP" | b"RPCMOV" => Unit::Branch,
        b"R2UR" | b"S2UR" | b"CS2UR" | b"VOTEU" | b"REDUX" | b"CREDUX" | b"LDCU" => Unit::Uniform,
        [.., b'M', b'M', b'A'] => Unit::Tensor,
        [b'U', ..] => Unit::Uniform,
        [b'F', ..] => Unit::Sp,
        [b'H', ..] => Unit::Half,
        [b'D', ..] => Unit::Dp,
        [b'T', ..] => Unit::Texture,
        _ => Unit::Int,
    }
}

fn width(modifier: &[u8]) -> Option<u8> {
    match modifier {
        b"8" | b"U8" | b"S8" => Some(1),
        b"16" | b"U16" | b"S16" => Some(2),
        b"32" | b"U32" | b"S32" => Some(4),
        b"64" | b"U64" | b"S64" | b"F64" => Some(8),
        b"128" => Some(16),
        b"256" => Some(32),
        _ => None,
    }
}

/// A tracer records neither a barrier's number nor its count, so every `BAR` is barrier 0 of the
/// whole block. Exported programs add both as modifiers, which Accel-Sim ignores.
fn barrier<'a>(modifiers: impl Iterator<Item = &'a [u8]> + Clone) -> Barrier {
    let number = |key: &[u8]| {
        let digits = modifiers.clone().find_map(|modifier| modifier.strip_prefix(key))?;
        str::from_utf8(digits).ok()?.parse().ok()
    };
    let warps = number(b"WARPS");
    let wait = warps.is_none() || !modifiers.clone().any(|modifier| modifier == b"ARV");
    Barrier { id: number(b"ID").unwrap_or(0), warps, wait }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn opcodes_find_their_units() {
        for (unit, opcodes) in [
            (Unit::Sp, "FADD FFMA.FTZ FSETP.GEU.AND FCHK HMUL2 FFMA2 FNEWER"),
            (Unit::Half, "HADD2 HFMA2.MMA HSETP2"),
            (Unit::Dp, "DADD DFMA DSETP"),
            (Unit::Sfu, "MUFU.RCP"),
            (Unit::Int, "IMAD.WIDE XMAD VIADD F2I.TRUNC FLO.U32 LDC.64 DEPBAR SHFL.IDX NOP ZZZ"),
            (Unit::Branch, "BRA BSSY RET.REL WARPSYNC"),
            (Unit::Texture, "TEX TLD4 TXQ"),
            (Unit::Tensor, "HMMA.884 IMMA DMMA HGMMA QMMA UTCHMMA"),
            (Unit::Uniform, "ULDC.64 UIADD3 S2UR VOTEU REDUX"),
            (Unit::Memory, "LD STG.E LDSM.16 ATOMS.ADD RED.E MEMBAR.GL"),
            (Unit::Control, "EXIT BAR.SYNC"),
        ] {
            for opcode in opcodes.split(' ') {
                assert_eq!(meaning(opcode.as_bytes(), 90, false).unit, unit, "{opcode}");
            }
        }
        assert_eq!(meaning(b"BRA", 61, false).unit, Unit::Int);
    }
}
