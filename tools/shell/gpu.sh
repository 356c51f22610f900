# shellcheck shell=bash
# What the machine's own driver says. Each matches a whole output, as `grep -q` can fail a pipeline.

has_gpu() {
    [[ $(nvidia-smi --list-gpus 2>/dev/null) == GPU* ]]
}

# Prints the major version of CUDA that the driver is for. NVRTC and the peers may be no newer.
driver_cuda() {
    if [[ $(nvidia-smi) == *'CUDA Version: 12.'* ]]; then echo 12; else echo 13; fi
}
