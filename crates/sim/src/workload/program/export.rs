//! Writes program kernels as Accel-Sim traces.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};

use super::{Cursor, Program};
use crate::workload::coalesce::Addresses;
use crate::workload::trace::WARP_SIZE;
use crate::workload::{
    Access, Barrier, Behaviour, Kernel, Kind, Op, Registers, Space, Unit, Workload,
};

impl Workload {
    /// Writes `kernelslist.g` and one trace per kernel into `folder`, for Accel-Sim or
    /// [`load`](Self::load). Every kernel must run a program. No file is overwritten.
    ///
    /// The format has no place for launch cycles, priorities, dependencies or cancels.
    pub fn export_traces(&self, folder: &Path) -> Result<()> {
        let programs = self.kernels.iter().map(|kernel| match &kernel.behaviour {
            Behaviour::Program(program) => Ok((kernel, program)),
            _ => bail!("kernel `{}` has no program to export", kernel.name),
        });
        let programs = programs.collect::<Result<Vec<_>>>()?;
        ensure!(self.is_plain(), "jobs and reshaped kernels cannot be exported");
        let list_path = folder.join("kernelslist.g");
        ensure!(!list_path.exists(), "{}: the folder already holds a trace", folder.display());
        fs::create_dir_all(folder).with_context(|| folder.display().to_string())?;
        let (mut list, mut copies) = (String::new(), self.copies.iter().peekable());
        for (id, (kernel, program)) in (1..).zip(programs) {
            while let Some(copy) = copies.next_if(|copy| copy.before < id) {
                list += &format!("MemcpyHtoD,{:#018x},{}\n", copy.address, copy.bytes);
            }
            let name = format!("kernel-{id}.traceg");
            let path = folder.join(&name);
            write_kernel(kernel, program, id, &path).with_context(|| path.display().to_string())?;
            list += &(name + "\n");
        }
        // The list comes last, so that an interrupted export cannot be loaded.
        fs::write(&list_path, list).with_context(|| list_path.display().to_string())
    }
}

fn write_kernel(kernel: &Kernel, program: &Arc<Program>, id: usize, path: &Path) -> Result<()> {
    let shape = program.shape(kernel.threads, WARP_SIZE)?;
    let texts: Vec<String> = program.ops().iter().map(op_text).collect();
    let has_uniform = program.ops().iter().any(|op| op.unit == Unit::Uniform);
    let Kernel { blocks, threads, shared, registers, stream, .. } = kernel;
    let mut out = BufWriter::new(File::create_new(path)?);
    write!(
        out,
        "-kernel name = {}\n-kernel id = {id}\n-grid dim = ({blocks},1,1)\n\
         -block dim = ({threads},1,1)\n-shmem = {shared}\n-nregs = {registers}\n\
         -binary version = {}\n-cuda stream id = {stream}\n\
         -shmem base_addr = 0x0000000001000000\n-local mem base_addr = 0x0000000002000000\n\
         -nvbit version = 1.5.5\n-accelsim tracer version = 4\n-enable lineinfo = 0\n\n\
         #traces format = pc mask destinations opcode sources width [mode addresses]\n",
        kernel.name.replace(['\n', '\r'], " "),
        if has_uniform { 75 } else { 70 },
    )?;
    let mut cursor = Cursor::default();
    for block in 0..*blocks {
        writeln!(out, "\n#BEGIN_TB\n\nthread block = {block},0,0")?;
        for warp in 0..shape.warps {
            cursor.start((program, shape), (block, warp), None);
            let mut ahead = cursor.clone();
            let count = std::iter::from_fn(|| ahead.visit(|_, _, _| ())).count();
            writeln!(out, "\nwarp = {warp}\ninsts = {count}")?;
            let mut line = |op: u32, mask: u64, addresses: Option<Addresses>| {
                write!(
                    out,
                    "{:04x} {mask:08x} {}",
                    program.ops[op as usize].pc, texts[op as usize]
                )?;
                addresses.map(|addresses| write_addresses(addresses, &mut out)).transpose()?;
                writeln!(out)
            };
            while cursor.visit(&mut line).transpose()?.is_some() {}
        }
        writeln!(out, "\n#END_TB")?;
    }
    Ok(out.flush()?)
}

fn write_addresses(addresses: Addresses, out: &mut impl Write) -> std::io::Result<()> {
    match addresses {
        Addresses::Strided { first, stride, .. } if i32::try_from(stride).is_ok() => {
            write!(out, " 1 {first:#x} {stride}")
        }
        _ => {
            write!(out, " 0")?;
            addresses.iter().try_for_each(|address| write!(out, " {address:#x}"))
        }
    }
}

fn op_text(op: &Op) -> String {
    let list = |registers: Registers| {
        let names: String = registers.iter().map(|number| format!(" R{number}")).collect();
        format!("{}{names}", registers.len())
    };
    let size = match op.width {
        0 | 4 => String::new(),
        1 | 2 => format!(".U{}", op.width * 8),
        width => format!(".{}", width * 8),
    };
    format!("{} {}{size} {} {}", list(op.dst), opcode(op), list(op.src), op.width)
}

fn opcode(op: &Op) -> String {
    let name = match (op.kind, op.unit) {
        (Kind::Barrier(Barrier { id, warps, wait }), _) => {
            let count = warps.map(|warps| format!(".WARPS{warps}")).unwrap_or_default();
            return format!("BAR.{}.ID{id}{count}", if wait { "SYNC" } else { "ARV" });
        }
        (Kind::Exit, _) => "EXIT",
        (Kind::Fence, _) => "MEMBAR.GL",
        (Kind::Memory(Space::Global, Access::Load), _) => "LDG.E",
        (Kind::Memory(Space::Global, Access::LoadL2), _) => "LDG.E.STRONG.GPU",
        (Kind::Memory(Space::Global, Access::Store), _) => "STG.E",
        (Kind::Memory(Space::Global, Access::Atomic), _) => "ATOMG.E.ADD",
        (Kind::Memory(Space::Local, Access::Store), _) => "STL",
        (Kind::Memory(Space::Local, _), _) => "LDL",
        (Kind::Memory(Space::Shared, Access::Store), _) => "STS",
        (Kind::Memory(Space::Shared, Access::Atomic), _) => "ATOMS.ADD",
        (Kind::Memory(Space::Shared, _), _) => "LDS",
        (Kind::Compute, Unit::Sp) => "FFMA",
        (Kind::Compute, Unit::Half) => "HFMA2",
        (Kind::Compute, Unit::Dp) => "DFMA",
        (Kind::Compute, Unit::Sfu) => "MUFU.RCP",
        (Kind::Compute, Unit::Branch) => "BRA",
        (Kind::Compute, Unit::Texture) => "TEX",
        (Kind::Compute, Unit::Tensor) => "HMMA",
        (Kind::Compute, Unit::Uniform) => "UMOV",
        (Kind::Compute, _) => "IADD3",
    };
    name.to_owned()
}
