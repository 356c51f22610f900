//! The address map, and where a kernel's variables lie in it.
//!
//! Each global allocation and each shared variable has a wide slot to itself. So an address names
//! its region without a search, and an overrun lands in empty space rather than in a neighbour.
//!
//! | addresses | hold |
//! |---|---|
//! | `0x4000_0000..` | shared variables, one slot each |
//! | `0x8000_0000..` | the thread's local memory |
//! | `0xc000_0000..` | kernel parameters |
//! | `1 << 32..` | the same three, as generic addresses |
//! | `1 << 38..` | global allocations, one slot each, never reused |

use std::ops::Range;

/// What `cvta` adds to a shared, local or parameter address.
pub(crate) const GENERIC: u64 = 1 << 32;

pub(super) const GLOBAL_SLOT_BITS: u32 = 38;
const WINDOW_BITS: u32 = 30;
const SHARED_SLOT_BITS: u32 = 20;

const SHARED: u64 = 1 << WINDOW_BITS;
/// How far into its slot or window a region starts, so that an underrun stays there.
const MARGIN: u64 = 1 << 18;
const LOCAL: u64 = (2 << WINDOW_BITS) + MARGIN;
const PARAMETERS: u64 = (3 << WINDOW_BITS) + MARGIN;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Space {
    Generic,
    /// Constant memory too.
    Global,
    Shared,
    Local,
    Parameter,
}

impl Space {
    /// Whether addresses in the space have 32 bits.
    pub fn is_window(self) -> bool {
        !matches!(self, Self::Generic | Self::Global)
    }

    /// The space that a generic address points into.
    pub fn of(address: u64) -> Self {
        region(Self::Generic, address).map_or(Self::Global, |region| region.space)
    }

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Generic => "generic",
            Self::Global => "global",
            Self::Shared => "shared",
            Self::Local => "local",
            Self::Parameter => "parameter",
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Region {
    pub space: Space,
    /// Where a window's region starts.
    pub base: u64,
    /// Which shared variable it is.
    pub slot: usize,
}

/// Where an address leads, or `None` if an instruction for `space` cannot reach it.
#[inline]
pub(super) fn region(space: Space, address: u64) -> Option<Region> {
    let origin = if space == Space::Generic { GENERIC } else { 0 };
    let within = address.wrapping_sub(origin);
    let slot = ((within % SHARED) >> SHARED_SLOT_BITS) as usize;
    let (found, base) = match within >> WINDOW_BITS {
        1 => (Space::Shared, shared_slot(slot)),
        2 => (Space::Local, LOCAL),
        3 => (Space::Parameter, PARAMETERS),
        _ => (Space::Global, 0),
    };
    let is_call_slot = space == Space::Parameter && found == Space::Local;
    let region = Region { space: found, base: origin + base, slot };
    (space == Space::Generic || space == found || is_call_slot).then_some(region)
}

#[inline]
pub(super) fn same_region(address: u64, known: u64) -> bool {
    let bits = if known >> GLOBAL_SLOT_BITS == 0 { SHARED_SLOT_BITS } else { GLOBAL_SLOT_BITS };
    (address ^ known) >> bits == 0
}

fn shared_slot(slot: usize) -> u64 {
    SHARED + ((slot as u64) << SHARED_SLOT_BITS) + MARGIN
}

#[derive(Clone)]
pub(super) struct SharedVariable {
    pub name: String,
    /// 0 for the array whose size the launch gives.
    pub size: usize,
    /// It starts this far into its region, so it is aligned as declared and no better.
    pub align: usize,
}

/// The variables of one kernel. Each `add_` method returns the new variable's address.
#[derive(Default)]
pub(crate) struct Layout {
    pub parameters: Vec<Range<usize>>,
    /// Bytes for each thread.
    pub local_size: usize,
    pub static_shared_size: usize,
    pub(super) shared: Vec<SharedVariable>,
}

impl Layout {
    pub fn parameter_size(&self) -> usize {
        self.parameters.last().map_or(0, |last| last.end)
    }

    pub fn add_parameter(&mut self, size: usize, align: usize) -> u64 {
        let start = self.parameter_size().next_multiple_of(align);
        self.parameters.push(start..start + size);
        PARAMETERS + start as u64
    }

    pub fn add_local(&mut self, size: usize, align: usize) -> u64 {
        let start = self.local_size.next_multiple_of(align);
        self.local_size = start + size;
        LOCAL + start as u64
    }

    /// All arrays of size 0 are the launch's dynamic shared memory. A function that is inlined
    /// twice declares its variables twice, and gets the same ones.
    pub fn add_shared(&mut self, name: &str, size: usize, align: usize) -> u64 {
        let is_same =
            |known: &SharedVariable| known.size == size && (size == 0 || known.name == name);
        let slot = self.shared.iter().position(is_same).unwrap_or_else(|| {
            if size > 0 {
                self.static_shared_size = self.static_shared_size.next_multiple_of(align) + size;
            }
            let align = if size == 0 { align.max(16) } else { align };
            self.shared.push(SharedVariable { name: name.into(), size, align });
            self.shared.len() - 1
        });
        shared_slot(slot) + self.shared[slot].align as u64
    }
}
