//! Tests with real ranks. Each starts copies of itself under `mpiexec`; `scripts/test-mpi` sets that up.

mod collectives;
mod counts;
mod failures;
mod files;
mod fourier;
mod halos;
mod job;
mod on_cpu;
mod simulated;
mod values;
