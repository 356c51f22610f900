/* What only a C compiler can show: that the headers' macros and structs mean the same to libaf. */
#include <af/cuda.h>
#include <af/macros.h>
#include <string.h>

#include "check.h"

static void the_version_is_the_headers(void) {
    int major, minor, patch;
    char text[40];
    OK(af_get_version(&major, &minor, &patch));
    EXPECT(major == AF_VERSION_MAJOR && minor == AF_VERSION_MINOR && patch == AF_VERSION_PATCH);
    snprintf(text, sizeof text, "%d.%d.%d", major, minor, patch);
    EXPECT(strcmp(text, AF_VERSION) == 0);
    EXPECT(AF_API_VERSION == 100 * major + minor);
}

/* Without this, a run that is meant for CUDA could pass on the CPU. */
static void the_back_end_is_the_one_asked_for(void) {
    af_backend backend;
    OK(af_get_active_backend(&backend));
#ifdef LINKED_TO_AFCPU
    EXPECT(backend == AF_BACKEND_CPU);
#else
    const char *asked = getenv("ARRAYFUSE_DEVICE");
    if (asked) EXPECT(backend == (strcmp(asked, "cpu") == 0 ? AF_BACKEND_CPU : AF_BACKEND_CUDA));
#endif
    if (backend == AF_BACKEND_CUDA) {
        cudaStream_t stream;
        OK(afcu_get_stream(&stream, 0));
    }
}

static void indexers_filled_in_by_hand_are_read(void) {
    const int matrix[] = {0, 1, 2, 10, 11, 12, 20, 21, 22}, rows[] = {2, 0};
    af_array in = NULL, picks = NULL, out = NULL;
    OK(af_create_array(&in, matrix, 2, (dim_t[]){3, 3}, s32));
    OK(af_create_array(&picks, rows, 1, (dim_t[]){2}, s32));
    af_index_t indexers[] = {{.idx.arr = picks}, {.idx.seq = {1, -1, 1}, .isSeq = true}};
    OK(af_index_gen(&out, in, 2, indexers));

    dim_t count;
    int got[4];
    OK(af_get_elements(&count, out));
    EXPECT(count == 4);
    OK(af_get_data_ptr(got, out));
    EXPECT(memcmp(got, (int[]){12, 10, 22, 20}, sizeof got) == 0);
    OK(af_release_array(in));
    OK(af_release_array(picks));
    OK(af_release_array(out));
}

static void indexers_filled_in_by_the_library_are_readable(void) {
    af_index_t *indexers = NULL;
    OK(af_create_indexers(&indexers));
    OK(af_set_seq_param_indexer(indexers, 2, 8, 3, 1, true));
    af_index_t set = indexers[1], unset = indexers[AF_MAX_DIMS - 1];
    EXPECT(set.isSeq && set.isBatch);
    EXPECT(set.idx.seq.begin == 2 && set.idx.seq.end == 8 && set.idx.seq.step == 3);
    EXPECT(unset.isSeq && !unset.isBatch && memcmp(&unset.idx.seq, &af_span, sizeof af_span) == 0);
    OK(af_release_indexers(indexers));
}

static void the_fields_of_a_half_are_its_bits(void) {
    af_array array = NULL;
    af_half half;
    OK(af_constant(&array, -3, 1, (dim_t[]){1}, f16));
    OK(af_get_scalar(&half, array));
    EXPECT(half.data_ == 0xc200);
    EXPECT(half.sign == 1 && half.exponent == 16 && half.fraction == 512);
    OK(af_release_array(array));
}

static void an_error_has_a_message_that_the_caller_frees(void) {
    af_array out = NULL;
    char *message = NULL;
    dim_t length = 0;
    EXPECT(af_constant(&out, 0, 1, (dim_t[]){1}, (af_dtype)99) == AF_ERR_TYPE && out == NULL);
    af_get_last_error(&message, &length);
    EXPECT(length > 0 && (size_t)length == strlen(message));
    OK(af_free_host(message));
}

int main(void) {
    the_version_is_the_headers();
    the_back_end_is_the_one_asked_for();
    indexers_filled_in_by_hand_are_read();
    indexers_filled_in_by_the_library_are_readable();
    the_fields_of_a_half_are_its_bits();
    an_error_has_a_message_that_the_caller_frees();
    AF_MSG("ArrayFire %s", AF_VERSION);
    AF_MEM_INFO("at the end");
    return EXIT_SUCCESS;
}
