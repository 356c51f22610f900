/* Sits between the crate and MPI, through MPI's profiling interface, and counts what is sent.
 *
 * With PROBE_CUDA_AWARE set it also stands in for a CUDA-aware MPI: it says that it is one, and takes pointers
 * to a GPU's memory, which it copies through the driver. */

#define _GNU_SOURCE
#include <dlfcn.h>
#include <mpi.h>
#include <stdint.h>
#include <stdlib.h>

struct counts {
    uint64_t messages, bytes, votes, collectives, device_buffers;
};

static struct counts counts;

/* The counts since the last call. */
struct counts probe_take_counts(void) {
    struct counts taken = counts;
    counts = (struct counts){0};
    return taken;
}

int MPIX_Query_cuda_support(void) { return getenv("PROBE_CUDA_AWARE") != NULL; }

static void *driver(const char *name) { return dlsym(dlopen("libcuda.so.1", RTLD_NOW), name); }

static void check(int status) {
    if (status != 0) abort();
}

static int is_on_device(const void *pointer, size_t bytes) {
    enum { MEMORY_TYPE = 2, DEVICE = 2 };
    if (bytes == 0 || !MPIX_Query_cuda_support()) return 0;
    int (*query)(unsigned, int *, void **, const void *) = driver("cuPointerGetAttributes");
    int (*current)(void **) = driver("cuCtxGetCurrent");
    int attribute = MEMORY_TYPE, type = 0;
    void *place = &type, *context = NULL;
    /* With no context a GPU's pointer is taken for the host's, and crashes, as in a real MPI. */
    if (current(&context) != 0 || !context) return 0;
    check(query(1, &attribute, &place, pointer));
    return type == DEVICE;
}

/* The host's copies of the buffers of the calls in progress. */
static struct copy {
    void *host, *target;
    size_t bytes;
} copies[256];
static int copy_count;

static void *on_host(const void *buffer, size_t bytes, int is_written) {
    if (!is_on_device(buffer, bytes)) return (void *)buffer;
    int (*download)(void *, const void *, size_t) = driver("cuMemcpyDtoH_v2");
    void *host = malloc(bytes);
    if (!is_written) check(download(host, buffer, bytes));
    copies[copy_count++] = (struct copy){host, is_written ? (void *)buffer : NULL, bytes};
    counts.device_buffers++;
    return host;
}

static int finish(int status) {
    while (copy_count > 0) {
        struct copy copy = copies[--copy_count];
        int (*upload)(void *, const void *, size_t) = driver("cuMemcpyHtoD_v2");
        if (copy.target) check(upload(copy.target, copy.host, copy.bytes));
        free(copy.host);
    }
    return status;
}

int MPI_Isend(const void *from, int count, MPI_Datatype type, int peer, int tag, MPI_Comm ranks, MPI_Request *request) {
    int size;
    PMPI_Type_size(type, &size);
    counts.messages++;
    counts.bytes += (uint64_t)count * size;
    return PMPI_Isend(on_host(from, count, 0), count, type, peer, tag, ranks, request);
}

int MPI_Irecv(void *to, int count, MPI_Datatype type, int peer, int tag, MPI_Comm ranks, MPI_Request *request) {
    return PMPI_Irecv(on_host(to, count, 1), count, type, peer, tag, ranks, request);
}

int MPI_Waitall(int count, MPI_Request *requests, MPI_Status *statuses) {
    return finish(PMPI_Waitall(count, requests, statuses));
}

int MPI_Iallreduce(const void *from, void *to, int count, MPI_Datatype type, MPI_Op op, MPI_Comm ranks,
                   MPI_Request *request) {
    counts.votes++;
    return PMPI_Iallreduce(from, to, count, type, op, ranks, request);
}

int MPI_Bcast(void *buffer, int count, MPI_Datatype type, int root, MPI_Comm ranks) {
    int rank;
    PMPI_Comm_rank(ranks, &rank);
    counts.collectives++;
    return finish(PMPI_Bcast(on_host(buffer, count, rank != root), count, type, root, ranks));
}

int MPI_Allgatherv(const void *from, int count, MPI_Datatype type, void *to, const int *sizes, const int *starts,
                   MPI_Datatype to_type, MPI_Comm ranks) {
    int size;
    PMPI_Comm_size(ranks, &size);
    counts.collectives++;
    to = on_host(to, starts[size - 1] + sizes[size - 1], 1);
    return finish(PMPI_Allgatherv(on_host(from, count, 0), count, type, to, sizes, starts, to_type, ranks));
}
