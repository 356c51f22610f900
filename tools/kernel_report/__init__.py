"""The kernel report: what the CUDA kernels ask of a GPU, found without one."""
