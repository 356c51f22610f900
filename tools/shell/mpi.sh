# shellcheck shell=bash

if ! command -v mpiexec >/dev/null || ! command -v mpicc >/dev/null; then
    echo "This needs MPI. On Debian: apt-get install libopenmpi-dev openmpi-bin libclang-dev" >&2
    exit 1
fi
# Open MPI's settings for jobs on this host alone, with more ranks than cores, and as root in a container.
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
export OMPI_MCA_rmaps_base_oversubscribe=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe
export OMPI_MCA_hwloc_base_binding_policy=none PRTE_MCA_hwloc_default_binding_policy=none
export OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader
