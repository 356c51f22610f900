# shellcheck shell=bash

# The library takes minutes to compile, and Cargo compiles it again for each set of features, its
# dependencies' included. So every script that builds with the dev profile makes this one selection.
# ARRAYFUSE_FEATURES adds to it.
# It leaves out the one crate that needs MPI, which scripts/test-mpi builds.
whole_workspace=(--workspace --exclude arrayfuse-mpi --features "approx,ndarray${ARRAYFUSE_FEATURES:+,$ARRAYFUSE_FEATURES}")
# For `cargo build`, which takes in the features of the dev-dependencies only along with an example.
as_for_tests=("${whole_workspace[@]}" --example terrain)

# built ARGUMENT...: runs `cargo ARGUMENT...` and prints the path of each executable that it builds.
built() {
    cargo "$@" --message-format=json-render-diagnostics | sed -n 's/.*"executable":"\([^"]*\)".*/\1/p'
}

# built_tool NAME: builds one of the workspace's programs with the dev profile, and prints its path.
built_tool() {
    built build --quiet "${as_for_tests[@]}" --bin "$1" | grep "/$1\$"
}
