# shellcheck shell=bash

# built ARGUMENT...: runs `cargo ARGUMENT...` and prints the path of each executable that it builds.
built() {
    cargo "$@" --message-format=json-render-diagnostics | sed -n 's/.*"executable":"\([^"]*\)".*/\1/p'
}
