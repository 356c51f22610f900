// The launch arguments that Rust fills in and the kernels read. NVRTC has no headers to include.
//
// Every struct is a whole number of 8-byte words with no padding, and serves 32-bit and 64-bit
// kernels alike: the former read the low half of a word. src/cuda/bindings.rs mirrors this file.

// A positive number to divide by. A 32-bit kernel finds the number in `low`, and in `high` the
// multiplier that replaces the division. A 64-bit kernel finds the number's two halves.
struct Divisor {
    unsigned low;
    unsigned high;
};

// The iteration space, which opens the arguments of every kernel.
struct Space {
    // The number of the grid's first block. It counts those of earlier grids, where the work is too
    // much for one, less those of the maps that come earlier in the same launch.
    long long first_block;
    long long len;
    struct Divisor shape[8];
};

// A shifted axis. For a boundary that repeats, `start` is in `0..period`; otherwise `period` is
// the length of the data.
struct Edge {
    long long start;
    struct Divisor period;
};

// An axis of a buffer outside the iteration space.
struct Extent {
    long long len;
    long long stride;
};

// A map cuts its space into `lines` lines, and a block takes a tile of `1 << block_bits` of them.
struct MapParams {
    long long lines;
    long long line_len;
    struct Divisor tiles_across;
    unsigned block_bits;
    // A warp spans `1 << warp_bits` lines.
    unsigned warp_bits;
};

// How many tiles cover the last axis, and the other axis that they span.
struct TilesParams {
    struct Divisor across;
    struct Divisor down;
};

// Where a gradient finds an element's neighbours along one axis.
struct Neighbours {
    // How many elements away they are staged, if their line starts at the same alignment.
    int staged_distance;
    // How far away their line starts, modulo the width of two packs.
    int line_distance;
};

// A gradient sees its space as planes of lines of packs, and a block takes a box of them. Each
// array of three counts planes, lines and packs in that order, or the last two of them.
struct GradientParams {
    long long planes;
    long long lines;
    long long line_len;
    struct Divisor boxes[2];
    // The packs that a block computes, and those with the halo around them.
    struct Divisor owned[3];
    struct Divisor staged[3];
    struct Neighbours neighbours[2];
};

// A fold sees its space as `outer` by `len` by `inner`, and cuts `len` into segments. Each pack of
// each segment's result is an item.
struct OrderParams {
    long long len;
    long long inner;
    long long items;
    struct Divisor segments;
    struct Divisor packs_across;
    // `1 << across_bits` neighbouring threads take neighbouring items. `1 << team_bits` such groups
    // share those items, and each thread folds `steps` packs.
    unsigned short across_bits;
    unsigned short team_bits;
    int steps;
};

// A reduction. Only one with several segments uses more than the order.
struct ReduceParams {
    struct OrderParams order;
    // The states that blocks leave for each other: an array of `slots` for each of their fields.
    unsigned long long partials;
    long long slots;
    // The packs of results.
    long long packs;
    // Counters of arrivals that start at zero, or 0 for those of the kernel's own module.
    unsigned long long counters;
};

// A pass of a scan. An extra is what a fold keeps beside its value: a product's exponent or a sum's
// shrunk twin. The scan's own input and result have none.
struct ScanParams {
    struct OrderParams order;
    // Where the pass writes.
    unsigned long long values;
    unsigned long long extras;
    // The extras that belong to the values being read.
    unsigned long long earlier_extras;
    // Where a line has several segments, the running fold of their totals.
    unsigned long long carries;
    unsigned long long carried_extras;
};

// A sort of `lines` lines that each fit a block.
struct SortParams {
    unsigned long long values;
    unsigned long long positions;
    long long lines;
    // In the form for 32 bits, whatever the kernel's index.
    struct Divisor len;
    // A line has `1 << team_bits` threads, and `1 << group_bits` lines lie side by side in memory.
    unsigned team_bits;
    unsigned group_bits;
};

// One digit of a radix sort, which cuts each line into `tiles` tiles.
struct RadixParams {
    // Lines by tiles by digits, in the kernel's index type. Ranking finds their running sums.
    unsigned long long counts;
    // Where ranking writes. Results that are not wanted have the address 0.
    unsigned long long values;
    unsigned long long positions;
    // After the first digit, the positions that belong to the values being read.
    unsigned long long earlier_positions;
    // The values in a column, whose last line is cut short if that is no whole number of lines.
    long long count;
    struct Divisor tiles;
    // The bits below the digit.
    unsigned shift;
    // 1 if the results are row-major, with 64-bit positions. Until then each line is contiguous,
    // and positions have the kernel's index type.
    unsigned last;
};

// The product of a sparse matrix and `width` dense columns. A block takes one of each tile's `strips`,
// which have `1 << across_bits` columns.
struct SparseParams {
    unsigned long long values;
    unsigned long long dense;
    unsigned long long offsets;
    unsigned long long columns;
    unsigned long long tiles;
    // A row of sums for each of the tiles that are `pieces` of a split row.
    unsigned long long partials;
    // Counters of arrivals that start at zero, or 0 for those of the kernel's own module.
    unsigned long long counters;
    long long dense_stride;
    long long width;
    unsigned pieces;
    unsigned across_bits;
    struct Divisor piece_len;
    struct Divisor strips;
};

// A search of a sorted table.
struct SearchParams {
    unsigned long long places;
    unsigned long long table;
    struct Extent extent;
    // 1 if a value goes after the elements that equal it, and 0 if it goes before them.
    unsigned long long counts_ties;
};

// A selection of `count` ranks from `first` on. Each line is cut into `parts` parts.
struct SelectionParams {
    unsigned long long positions;
    // With several parts, in 64 bits: the counts of keys by line, place, end and digit, which start at
    // zero, and the sizes of groups by line, part and group.
    unsigned long long counts;
    unsigned long long group_sizes;
    long long first;
    long long count;
    long long part_len;
    struct Divisor parts;
    // With several parts, the number of this launch.
    unsigned step;
    unsigned falling;
};

// A scatter into a row-major array, whose middle axis has the length `target_len`.
struct ScatterParams {
    unsigned long long target;
    // If the indices are sorted: those, in the kernel's index type, and the 64-bit position that
    // each came from.
    unsigned long long keys;
    unsigned long long positions;
    // If they are marked: a mark for each of `target_len`, in the kernel's index type.
    unsigned long long marks;
    // The elements that the threads go over, which are the values or else the target's.
    long long walked;
    struct Divisor target_len;
};

// A fold by atomics into a row-major array of `places`, whose middle axis has the length `target_len`.
struct TallyParams {
    unsigned long long target;
    // A `Tail` of zeros, if the array is of small integers and ends inside a word.
    unsigned long long tail;
    long long target_len;
    long long places;
    // Each block takes `share` consecutive values.
    unsigned blocks;
    int share;
    // A block has `1 << copy_bits` copies of each bin. They are hashed if there are more places.
    int bins;
    unsigned copy_bits;
};

// A segmented reduction into a row-major array, whose middle axis has the length `target_len`.
struct SegmentParams {
    unsigned long long target;
    // Each part's sorted keys, in the kernel's index type, and the 64-bit position in the part that
    // each came from.
    unsigned long long keys;
    unsigned long long positions;
    // The totals of leaves, by line, entry and column, and which leaf each entry holds.
    unsigned long long leaf_totals;
    unsigned long long holdings;
    // With several parts, the totals of segments, by line, part, key and column.
    unsigned long long segment_totals;
    long long parts;
    // A power of two.
    long long part_len;
    // An item is a pack of one of the `per_line` entries, slots, segments or keys of a line.
    long long items;
    // How many leaves each of the totals being read covers.
    long long span;
    struct Divisor target_len;
    struct Divisor per_line;
    struct Divisor packs_across;
};

// One factor of a matrix product. Its depth is the contracted axis, and its side is the other.
struct GemmFactor {
    unsigned long long address;
    long long batch_stride[6];
    long long side_stride;
    long long depth_stride;
    // The sign bit of an `f64` to conjugate the factor, or else 0.
    unsigned long long conjugate;
};

// The contracted axis is cut into `segments`, all but the last of `segment_depth`. With more than
// one, the kernel's result is an array of sums for each, one after another.
struct Contraction {
    struct GemmFactor lhs;
    struct GemmFactor rhs;
    long long depth;
    long long segment_depth;
    struct Divisor segments;
};

// A block takes one of each matrix's `tiles` tiles. They are numbered down and then across a stripe
// of `stripe_height` rows of tiles. After the whole stripes there may be a lower one.
struct GemmParams {
    struct Contraction contraction;
    long long whole_stripes;
    struct Divisor tiles;
    struct Divisor stripe_tiles;
    struct Divisor stripe_height;
    struct Divisor last_stripe_height;
};

// The `segments` arrays of sums that a product has left, one after another. `1 << team_bits` threads
// share each result.
struct TotalParams {
    unsigned long long sums;
    int segments;
    unsigned team_bits;
};

// A table of roots of unity in two levels. The low `fine_bits` of a number choose among the fine ones.
struct SplitRoots {
    unsigned long long coarse;
    unsigned long long fine;
    long long fine_bits;
};

// A pass of a Fourier transform. The tables that it does not need have the address 0.
struct TransformParams {
    // For the butterflies within a block.
    unsigned long long twiddles;
    // For Bluestein's algorithm: the chirp, and the spectrum by which it convolves.
    unsigned long long chirp;
    unsigned long long filter;
    // For a real line of even length. One that fits a block has only coarse roots.
    struct SplitRoots halves;
    // For a long line, between one pass and the next.
    struct SplitRoots turns;
    // The lines, or the columns of long lines, that all the blocks take together.
    long long lines;
    // The complex points of a line, before any padding.
    long long points;
    // What an inverse multiplies by.
    double scale;
    // For long lines: the positions after the axis, the columns of a line, and the length of the
    // transforms that earlier passes have completed.
    struct Divisor inner;
    struct Divisor columns;
    struct Divisor done;
};

// A batch of matrices. The strides count elements.
struct Stack {
    unsigned long long address;
    long long pitch;
    long long down;
    long long across;
    // The part of each that a team moves at once.
    struct Divisor rows;
    struct Divisor columns;
};

// A dense solver. `sheets.cuh` explains teams and their sheets.
struct LinalgParams {
    struct Stack inputs[4];
    // Those after the statuses.
    struct Stack outputs[3];
    unsigned long long statuses;
    unsigned long long scratch;
    long long count;
    // The length of the axis that is taken in parts, and the crews that share it, each with a strip.
    long long length;
    long long strips;
    // The elements from one column of a sheet to the next, and from one sheet to the next.
    int sheet_pitch;
    int sheet_len;
    unsigned short team_bits;
    unsigned short is_panel;
    unsigned char is_triangular;
    unsigned char is_upper;
    unsigned char is_unit;
    unsigned char has_vectors;
};

// An input of a filter: its first element, and the distances between its planes, its rows and its columns.
struct Planes {
    unsigned long long first;
    long long strides[3];
};

// A rank filter whose window has so many rows and columns.
struct RankParams {
    struct Planes input;
    long long rank;
    int rows;
    int columns;
};

struct RecurrenceParams {
    struct Planes input;
    struct Planes coefficients;
    unsigned long long results;
    long long order;
};

// One step of labelling. There is a parent for each element, and a count for each of each plane's `tiles`.
struct LabelParams {
    struct Planes input;
    unsigned long long parents;
    unsigned long long counts;
    struct Divisor tiles;
    unsigned step;
    // Whether elements that share only a corner are connected.
    unsigned corners;
};
