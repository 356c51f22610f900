# shellcheck shell=bash

# use_arrayfuse [--release]: builds the Python package's extension beside its source, and puts that on the path.
# The dev build is the one that the tests share. NumPy is for the caller to provide.
use_arrayfuse() {
    local root build library
    root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
    # shellcheck source=tools/shell/cargo.sh
    source "$root/tools/shell/cargo.sh"
    build=("${as_for_tests[@]}")
    [[ ${1:-} != --release ]] || build=(--release --package arrayfuse-python)
    library=$(
        cd "$root" && cargo build --quiet --lib "${build[@]}" --message-format=json-render-diagnostics |
            sed -n 's|.*"\([^"]*/libarrayfuse_core\.so\)".*|\1|p'
    )
    # A new file, since another process may have the old one mapped.
    install -C "$library" "$root/python/arrayfuse/_core.abi3.so"
    export PYTHONPATH=$root/python${PYTHONPATH:+:$PYTHONPATH}
}
