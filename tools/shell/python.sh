# shellcheck shell=bash

# use_python NAME REQUIREMENT...: puts the PyPI packages in target/python/NAME, and that on the paths.
# A plain folder, since some systems ship Python without the venv module.
use_python() {
    local root home
    root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
    home=$root/target/python/$1
    shift
    if [[ $(cat "$home/requirements" 2>/dev/null) != "$(python3 --version) $*" ]]; then
        echo "Installing $* in $home" >&2
        rm -rf "$home"
        PIP_ROOT_USER_ACTION=ignore python3 -m pip install --quiet --disable-pip-version-check \
            --no-warn-conflicts --target "$home" "$@" >&2
        echo "$(python3 --version) $*" >"$home/requirements"
    fi
    export PATH=$home/bin:$PATH PYTHONPATH=$home${PYTHONPATH:+:$PYTHONPATH}
}

use_numpy() {
    use_python numpy 'numpy>=2.2,<2.5' 'scipy>=1.16,<2'
}
