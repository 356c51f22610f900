// Generated from kernels/cuda/params.h by `cargo test --features bindgen`.

#[repr(C)]
#[derive(Debug, Copy, Clone, bytemuck :: Pod, bytemuck :: Zeroable)]
pub struct Divisor {
    pub low: std::ffi::c_uint,
    pub high: std::ffi::c_uint,
}
#[repr(C)]
#[derive(Debug, Copy, Clone, bytemuck :: Pod, bytemuck :: Zeroable)]
pub struct Space {
    pub first_block: std::ffi::c_longlong,
    pub len: std::ffi::c_longlong,
    pub shape: [Divisor; 8usize],
}
#[repr(C)]
#[derive(Debug, Copy, Clone, bytemuck :: Pod, bytemuck :: Zeroable)]
pub struct Edge {
    pub start: std::ffi::c_longlong,
    pub period: Divisor,
}
#[repr(C)]
#[derive(Debug, Copy, Clone, bytemuck :: Pod, bytemuck :: Zeroable)]
pub struct Extent {
    pub len: std::ffi::c_longlong,
    pub stride: std::ffi::c_longlong,
}
#[repr(C)]
#[derive(Debug, Copy, Clone, bytemuck :: Pod, bytemuck :: Zeroable)]
pub struct MapParams {
    pub lines: std::ffi::c_longlong,
    pub line_len: std::ffi::c_longlong,
    pub tiles_across: Divisor,
    pub block_bits: std::ffi::c_uint,
    pub warp_bits: std::ffi::c_uint,
}
#[repr(C)]
#[derive(Debug, Copy, Clone, bytemuck :: Pod, bytemuck :: Zeroable)]
pub struct TilesParams {
    pub across: Divisor,
    pub down: Divisor,
}
#[repr(C)]
#[derive(Debug, Copy, Clone, bytemuck :: Pod, bytemuck :: Zeroable)]
pub struct Neighbours {
    pub staged_distance: std::ffi::c_int,
    pub line_distance: std::ffi::c_int,
}
#[repr(C)]
#[derive(Debug, Copy, Clone, bytemuck :: Pod, bytemuck :: Zeroable)]
pub struct GradientParams {
    pub planes: std::ffi::c_longlong,
    pub lines: std::ffi::c_longlong,
    pub line_len: std::ffi::c_longlong,
    pub boxes: [Divisor; 2usize],
    pub owned: [Divisor; 3usize],
    pub staged: [Divisor; 3usize],
    pub neighbours: [Neighbours; 2usize],
}
#[repr(C)]
#[derive(Debug, Copy, Clone, bytemuck :: Pod, bytemuck :: Zeroable)]
pub struct OrderParams {
    pub len: std::ffi::c_longlong,
    pub inner: std::ffi::c_longlong,
    pub items: std::ffi::c_longlong,
    pub segments: Divisor,
    pub packs_across: Divisor,
    pub across_bits: std::ffi::c_ushort,
    pub team_bits: std::ffi::c_ushort,
    pub steps: std::ffi::c_int,
}
#[repr(C)]
#[derive(Debug, Copy, Clone, bytemuck :: Pod, bytemuck :: Zeroable)]
pub struct ReduceParams {
    pub order: OrderParams,
    pub partials: std::ffi::c_ulonglong,
    pub slots: std::ffi::c_longlong,
    pub packs: std::ffi::c_longlong,
    pub counters: std::ffi::c_ulonglong,
}
#[repr(C)]
#[derive(Debug, Copy, Clone, bytemuck :: Pod, bytemuck :: Zeroable)]
pub struct ScanParams {
    pub order: OrderParams,
    pub values: std::ffi::c_ulonglong,
    pub extras: std::ffi::c_ulonglong,
    pub earlier_extras: std::ffi::c_ulonglong,
    pub carries: std::ffi::c_ulonglong,
    pub carried_extras: std::ffi::c_ulonglong,
}
#[repr(C)]
#[derive(Debug, Copy, Clone, bytemuck :: Pod, bytemuck :: Zeroable)]
pub struct SortParams {
    pub values: std::ffi::c_ulonglong,
    pub positions: std::ffi::c_ulonglong,
    pub lines: std::ffi::c_longlong,
    pub len: Divisor,
    pub team_bits: std::ffi::c_uint,
    pub group_bits: std::ffi::c_uint,
}
#[repr(C)]
#[derive(Debug, Copy, Clone, bytemuck :: Pod, bytemuck :: Zeroable)]
pub struct RadixParams {
    pub counts: std::ffi::c_ulonglong,
    pub values: std::ffi::c_ulonglong,
    pub positions: std::ffi::c_ulonglong,
    pub earlier_positions: std::ffi::c_ulonglong,
    pub count: std::ffi::c_longlong,
    pub tiles: Divisor,
    pub shift: std::ffi::c_uint,
    pub last: std::ffi::c_uint,
}
#[repr(C)]
#[derive(Debug, Copy, Clone, bytemuck :: Pod, bytemuck :: Zeroable)]
pub struct SparseParams {
    pub values: std::ffi::c_ulonglong,
    pub dense: std::ffi::c_ulonglong,
    pub offsets: std::ffi::c_ulonglong,
    pub columns: std::ffi::c_ulonglong,
    pub tiles: std::ffi::c_ulonglong,
    pub partials: std::ffi::c_ulonglong,
    pub counters: std::ffi::c_ulonglong,
    pub dense_stride: std::ffi::c_longlong,
    pub width: std::ffi::c_longlong,
    pub pieces: std::ffi::c_uint,
    pub across_bits: std::ffi::c_uint,
    pub piece_len: Divisor,
    pub strips: Divisor,
}
#[repr(C)]
#[derive(Debug, Copy, Clone, bytemuck :: Pod, bytemuck :: Zeroable)]
pub struct SearchParams {
    pub places: std::ffi::c_ulonglong,
    pub table: std::ffi::c_ulonglong,
    pub extent: Extent,
    pub counts_ties: std::ffi::c_ulonglong,
}
#[repr(C)]
#[derive(Debug, Copy, Clone, bytemuck :: Pod, bytemuck :: Zeroable)]
pub struct SelectionParams {
    pub positions: std::ffi::c_ulonglong,
    pub counts: std::ffi::c_ulonglong,
    pub group_sizes: std::ffi::c_ulonglong,
    pub first: std::ffi::c_longlong,
    pub count: std::ffi::c_longlong,
    pub part_len: std::ffi::c_longlong,
    pub parts: Divisor,
    pub step: std::ffi::c_uint,
    pub falling: std::ffi::c_uint,
}
#[repr(C)]
#[derive(Debug, Copy, Clone, bytemuck :: Pod, bytemuck :: Zeroable)]
pub struct ScatterParams {
    pub target: std::ffi::c_ulonglong,
    pub keys: std::ffi::c_ulonglong,
    pub positions: std::ffi::c_ulonglong,
    pub marks: std::ffi::c_ulonglong,
    pub walked: std::ffi::c_longlong,
    pub target_len: Divisor,
}
#[repr(C)]
#[derive(Debug, Copy, Clone, bytemuck :: Pod, bytemuck :: Zeroable)]
pub struct TallyParams {
    pub target: std::ffi::c_ulonglong,
    pub tail: std::ffi::c_ulonglong,
    pub target_len: std::ffi::c_longlong,
    pub places: std::ffi::c_longlong,
    pub blocks: std::ffi::c_uint,
    pub share: std::ffi::c_int,
    pub bins: std::ffi::c_int,
    pub copy_bits: std::ffi::c_uint,
}
#[repr(C)]
#[derive(Debug, Copy, Clone, bytemuck :: Pod, bytemuck :: Zeroable)]
pub struct SegmentParams {
    pub target: std::ffi::c_ulonglong,
    pub keys: std::ffi::c_ulonglong,
    pub positions: std::ffi::c_ulonglong,
    pub leaf_totals: std::ffi::c_ulonglong,
    pub holdings: std::ffi::c_ulonglong,
    pub segment_totals: std::ffi::c_ulonglong,
    pub parts: std::ffi::c_longlong,
    pub part_len: std::ffi::c_longlong,
    pub items: std::ffi::c_longlong,
    pub span: std::ffi::c_longlong,
    pub target_len: Divisor,
    pub per_line: Divisor,
    pub packs_across: Divisor,
}
#[repr(C)]
#[derive(Debug, Copy, Clone, bytemuck :: Pod, bytemuck :: Zeroable)]
pub struct GemmFactor {
    pub address: std::ffi::c_ulonglong,
    pub batch_stride: [std::ffi::c_longlong; 6usize],
    pub side_stride: std::ffi::c_longlong,
    pub depth_stride: std::ffi::c_longlong,
    pub conjugate: std::ffi::c_ulonglong,
}
#[repr(C)]
#[derive(Debug, Copy, Clone, bytemuck :: Pod, bytemuck :: Zeroable)]
pub struct Contraction {
    pub lhs: GemmFactor,
    pub rhs: GemmFactor,
    pub depth: std::ffi::c_longlong,
    pub segment_depth: std::ffi::c_longlong,
    pub segments: Divisor,
}
#[repr(C)]
#[derive(Debug, Copy, Clone, bytemuck :: Pod, bytemuck :: Zeroable)]
pub struct GemmParams {
    pub contraction: Contraction,
    pub whole_stripes: std::ffi::c_longlong,
    pub tiles: Divisor,
    pub stripe_tiles: Divisor,
    pub stripe_height: Divisor,
    pub last_stripe_height: Divisor,
}
#[repr(C)]
#[derive(Debug, Copy, Clone, bytemuck :: Pod, bytemuck :: Zeroable)]
pub struct TotalParams {
    pub sums: std::ffi::c_ulonglong,
    pub segments: std::ffi::c_int,
    pub team_bits: std::ffi::c_uint,
}
#[repr(C)]
#[derive(Debug, Copy, Clone, bytemuck :: Pod, bytemuck :: Zeroable)]
pub struct SplitRoots {
    pub coarse: std::ffi::c_ulonglong,
    pub fine: std::ffi::c_ulonglong,
    pub fine_bits: std::ffi::c_longlong,
}
#[repr(C)]
#[derive(Debug, Copy, Clone, bytemuck :: Pod, bytemuck :: Zeroable)]
pub struct TransformParams {
    pub twiddles: std::ffi::c_ulonglong,
    pub chirp: std::ffi::c_ulonglong,
    pub filter: std::ffi::c_ulonglong,
    pub halves: SplitRoots,
    pub turns: SplitRoots,
    pub lines: std::ffi::c_longlong,
    pub points: std::ffi::c_longlong,
    pub scale: f64,
    pub inner: Divisor,
    pub columns: Divisor,
    pub done: Divisor,
}
#[repr(C)]
#[derive(Debug, Copy, Clone, bytemuck :: Pod, bytemuck :: Zeroable)]
pub struct Stack {
    pub address: std::ffi::c_ulonglong,
    pub pitch: std::ffi::c_longlong,
    pub down: std::ffi::c_longlong,
    pub across: std::ffi::c_longlong,
    pub rows: Divisor,
    pub columns: Divisor,
}
#[repr(C)]
#[derive(Debug, Copy, Clone, bytemuck :: Pod, bytemuck :: Zeroable)]
pub struct LinalgParams {
    pub inputs: [Stack; 4usize],
    pub outputs: [Stack; 3usize],
    pub statuses: std::ffi::c_ulonglong,
    pub scratch: std::ffi::c_ulonglong,
    pub count: std::ffi::c_longlong,
    pub length: std::ffi::c_longlong,
    pub strips: std::ffi::c_longlong,
    pub sheet_pitch: std::ffi::c_int,
    pub sheet_len: std::ffi::c_int,
    pub team_bits: std::ffi::c_ushort,
    pub is_panel: std::ffi::c_ushort,
    pub is_triangular: std::ffi::c_uchar,
    pub is_upper: std::ffi::c_uchar,
    pub is_unit: std::ffi::c_uchar,
    pub has_vectors: std::ffi::c_uchar,
}
#[repr(C)]
#[derive(Debug, Copy, Clone, bytemuck :: Pod, bytemuck :: Zeroable)]
pub struct Planes {
    pub first: std::ffi::c_ulonglong,
    pub strides: [std::ffi::c_longlong; 3usize],
}
#[repr(C)]
#[derive(Debug, Copy, Clone, bytemuck :: Pod, bytemuck :: Zeroable)]
pub struct RankParams {
    pub input: Planes,
    pub rank: std::ffi::c_longlong,
    pub rows: std::ffi::c_int,
    pub columns: std::ffi::c_int,
}
#[repr(C)]
#[derive(Debug, Copy, Clone, bytemuck :: Pod, bytemuck :: Zeroable)]
pub struct RecurrenceParams {
    pub input: Planes,
    pub coefficients: Planes,
    pub results: std::ffi::c_ulonglong,
    pub order: std::ffi::c_longlong,
}
#[repr(C)]
#[derive(Debug, Copy, Clone, bytemuck :: Pod, bytemuck :: Zeroable)]
pub struct LabelParams {
    pub input: Planes,
    pub parents: std::ffi::c_ulonglong,
    pub counts: std::ffi::c_ulonglong,
    pub tiles: Divisor,
    pub step: std::ffi::c_uint,
    pub corners: std::ffi::c_uint,
}
