# shellcheck shell=bash
# Source this to get CUDA_SIM_CUTE, the folder with the headers of NVIDIA's CuTe, against which the
# simulator's matrix instructions are checked. They are installed from PyPI under target/ on first use.

CUDA_SIM_CUTE=$(
    # shellcheck source=tools/shell/python.sh
    source "$(dirname "${BASH_SOURCE[0]}")/python.sh"
    use_python cute --no-deps nvidia-cutlass==4.2.0.0 nvidia-cuda-runtime==13.0.96 \
        nvidia-cuda-cccl==13.0.85 nvidia-cuda-crt==13.0.88
    echo "${PYTHONPATH%%:*}"
)
export CUDA_SIM_CUTE
