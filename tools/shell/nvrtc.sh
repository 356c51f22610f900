# shellcheck shell=bash
# Source this to get ARRAYFUSE_NVRTC, the folder that holds NVRTC's libraries. Unless the caller has
# set it, a pinned NVRTC is installed from PyPI under the checkout's target/ on first use.

# use_pinned_nvrtc [12]: the release for a CUDA 13 driver, or for a CUDA 12 one.
use_pinned_nvrtc() {
    # 13.0 writes PTX that every CUDA 13 driver takes; later releases need a newer driver.
    local package=nvidia-cuda-nvrtc version=13.0.88 folder=cu13 root home
    if [[ ${1:-} == 12 ]]; then
        package=nvidia-cuda-nvrtc-cu12 version=12.9.86 folder=cuda_nvrtc
    fi
    root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
    home=$root/target/nvrtc-$version

    if [[ ! -d $home ]]; then
        mkdir -p "$root/target"
        # The lock keeps concurrent runs from installing twice; the rename hides a partial install.
        (
            flock 9 || exit
            [[ -d $home ]] && exit
            echo "Installing NVRTC $version in $home" >&2
            rm -rf "$home.partial"
            PIP_ROOT_USER_ACTION=ignore python3 -m pip install --quiet --disable-pip-version-check --no-deps \
                --target "$home.partial" "$package==$version" >&2 &&
                mv "$home.partial" "$home"
        ) 9>"$home.lock" || {
            echo "Could not install NVRTC. Set ARRAYFUSE_NVRTC to a folder that holds libnvrtc." >&2
            return 1
        }
    fi
    export ARRAYFUSE_NVRTC=$home/nvidia/$folder/lib
}

[[ -n ${ARRAYFUSE_NVRTC:-} ]] || use_pinned_nvrtc 13
