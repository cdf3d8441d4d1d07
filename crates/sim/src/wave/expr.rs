//! Expressions over sampled signals, with X and Z handled much as Verilog does.

use std::fmt;

/// Up to 64 bits, of which the `unknown` ones are X or Z and read as 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Bits {
    pub value: u64,
    pub unknown: u64,
    /// The probe that the unknown bits came from.
    pub culprit: usize,
}

impl Bits {
    pub fn known(value: u64) -> Self {
        Self { value, ..Self::default() }
    }

    fn map(self, change: impl Fn(u64) -> u64) -> Self {
        Self { value: change(self.value), unknown: change(self.unknown), ..self }
    }

    fn truth(self) -> Self {
        let value = u64::from(self.value != 0);
        Self { value, unknown: u64::from(self.unknown != 0) & !value, ..self }
    }

    /// Applies an operation to which every bit matters.
    fn whole(self, operation: impl FnOnce(u64) -> Result<u64, Fault>) -> Outcome {
        if self.unknown != 0 {
            return Ok(Self { value: 0, unknown: u64::MAX, ..self });
        }
        operation(self.value).map(Self::known)
    }
}

/// Why an expression has no value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Fault {
    NotOneHot(u64),
    DividesByZero,
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NotOneHot(value) => write!(f, "`onehot` is given {value:#b}"),
            Self::DividesByZero => f.write_str("division by zero"),
        }
    }
}

pub(super) type Outcome = Result<Bits, Fault>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Unary {
    /// Inverts the bits that its width has.
    Invert,
    Truth,
    OneHot,
    CountOnes,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Binary {
    Or,
    Xor,
    And,
    Equal,
    Less,
    ShiftLeft,
    ShiftRight,
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
}

#[derive(Clone, Debug)]
pub(super) enum Node {
    Constant(u64),
    Probe(usize),
    /// The value that a delayed expression had in the cycle before.
    Past(usize),
    Unary(Unary, Box<Expr>),
    Binary(Binary, Box<[Expr; 2]>),
    Choice(Box<[Expr; 3]>),
}

/// An expression whose value is cut to `width` bits.
#[derive(Clone, Debug)]
pub(super) struct Expr {
    pub node: Node,
    pub width: u32,
}

/// What expressions read in one cycle.
#[derive(Default)]
pub(super) struct Sample {
    pub probes: Vec<Bits>,
    pub past: Vec<Outcome>,
}

pub(super) fn mask(width: u32) -> u64 {
    u64::MAX.checked_shr(64 - width).unwrap_or(0)
}

impl Expr {
    pub fn constant(value: u64) -> Self {
        Self { node: Node::Constant(value), width: 64 }
    }

    pub fn unary(self, operator: Unary, width: u32) -> Self {
        let is_constant = self.as_constant().is_some();
        Self { node: Node::Unary(operator, Box::new(self)), width }.folded(is_constant)
    }

    pub fn binary(self, operator: Binary, other: Self, width: u32) -> Self {
        let is_constant = self.as_constant().and(other.as_constant()).is_some();
        Self { node: Node::Binary(operator, Box::new([self, other])), width }.folded(is_constant)
    }

    pub fn truth(self) -> Self {
        if self.width == 1 { self } else { self.unary(Unary::Truth, 1) }
    }

    pub fn not(self) -> Self {
        self.truth().unary(Unary::Invert, 1)
    }

    pub fn as_constant(&self) -> Option<u64> {
        if let Node::Constant(value) = self.node { Some(value) } else { None }
    }

    fn folded(self, is_constant: bool) -> Self {
        match is_constant.then(|| self.eval(&Sample::default())) {
            Some(Ok(bits)) => Self { node: Node::Constant(bits.value), ..self },
            _ => self,
        }
    }

    pub fn eval(&self, sample: &Sample) -> Outcome {
        let bits = match &self.node {
            Node::Constant(value) => Bits::known(*value),
            Node::Probe(index) => sample.probes[*index],
            Node::Past(index) => sample.past[*index]?,
            Node::Unary(operator, operand) => unary(*operator, operand.eval(sample)?)?,
            Node::Binary(operator, operands) => {
                let left = operands[0].eval(sample)?;
                // So `valid && onehot(grant) == 1` is safe.
                if *operator == Binary::And && left.value | left.unknown == 0 {
                    return Ok(left);
                }
                binary(*operator, left, operands[1].eval(sample)?)?
            }
            Node::Choice(parts) => match parts[0].eval(sample)? {
                Bits { unknown: 0, value, .. } => {
                    parts[if value != 0 { 1 } else { 2 }].eval(sample)?
                }
                unknown => unknown.whole(Ok)?,
            },
        };
        Ok(bits.map(|bits| bits & mask(self.width)))
    }
}

fn unary(operator: Unary, bits: Bits) -> Outcome {
    match operator {
        Unary::Invert => Ok(Bits { value: !bits.value & !bits.unknown, ..bits }),
        Unary::Truth => Ok(bits.truth()),
        Unary::CountOnes => bits.whole(|value| Ok(value.count_ones().into())),
        Unary::OneHot => bits.whole(|value| match value.is_power_of_two() {
            true => Ok(value.ilog2().into()),
            false => Err(Fault::NotOneHot(value)),
        }),
    }
}

fn binary(operator: Binary, left: Bits, right: Bits) -> Outcome {
    let (a, b) = (left.value, right.value);
    let culprit = if left.unknown == 0 { right.culprit } else { left.culprit };
    let either = Bits { value: 0, unknown: left.unknown | right.unknown, culprit };
    let whole = |value: Option<u64>| either.whole(|_| value.ok_or(Fault::DividesByZero));
    let shift = |by: fn(u64, u32) -> Option<u64>| match right.unknown {
        0 => Ok(left.map(|bits| by(bits, b.min(64) as u32).unwrap_or(0))),
        _ => whole(None),
    };
    match operator {
        Binary::Or => Ok(Bits { value: a | b, unknown: either.unknown & !(a | b), culprit }),
        Binary::Xor => Ok(Bits { value: (a ^ b) & !either.unknown, ..either }),
        Binary::And => {
            let may_be_set = (a | left.unknown) & (b | right.unknown);
            Ok(Bits { value: a & b, unknown: either.unknown & may_be_set, culprit })
        }
        Binary::ShiftLeft => shift(u64::checked_shl),
        Binary::ShiftRight => shift(u64::checked_shr),
        Binary::Equal => whole(Some((a == b).into())),
        Binary::Less => whole(Some((a < b).into())),
        Binary::Add => whole(Some(a.wrapping_add(b))),
        Binary::Subtract => whole(Some(a.wrapping_sub(b))),
        Binary::Multiply => whole(Some(a.wrapping_mul(b))),
        Binary::Divide => whole(a.checked_div(b)),
        Binary::Remainder => whole(a.checked_rem(b)),
    }
}
