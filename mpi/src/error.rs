//! The error type.

/// The result of a call that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed. A collective call gives every rank the same one of the first three.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A rank had a bad argument, or could not evaluate an array, get memory or use a file. The world can still be used.
    #[error("{op} failed on rank {rank}: {cause}")]
    #[non_exhaustive]
    Failed {
        /// The call, as that rank made it.
        op: String,
        /// The lowest rank that failed.
        rank: usize,
        /// What went wrong there.
        cause: String,
    },

    /// The ranks made different calls, or gave different shapes, dtypes or other arguments. The world can still be used.
    #[error(
        "the ranks disagree: rank {rank} called {call}, but rank {usual_rank} called {usual_call}"
    )]
    #[non_exhaustive]
    Mismatch {
        /// The lowest rank whose call is not the commonest.
        rank: usize,
        /// Its call, with the arguments that must agree.
        call: String,
        /// The lowest rank that made the commonest call.
        usual_rank: usize,
        /// That call.
        usual_call: String,
    },

    /// A rank has dropped its world, as it does when it returns early. Every later call on that world fails too.
    #[error("{op}: rank {rank} has left, as it does after an error of its own; see its output")]
    #[non_exhaustive]
    Left {
        /// The call that needed it.
        op: &'static str,
        /// The rank that left, or the highest of several.
        rank: usize,
    },

    /// MPI cannot be used.
    #[error("could not start MPI: {reason}")]
    #[non_exhaustive]
    Init {
        /// The cause, and the remedy.
        reason: &'static str,
    },

    /// A failure on this rank alone, outside any collective call. It lets `?` serve for both crates.
    #[error(transparent)]
    Array(#[from] arrayfuse::Error),
}

/// The result of one rank's work, before the others have heard of it.
pub(crate) type Local<T> = std::result::Result<T, Box<dyn std::error::Error>>;
