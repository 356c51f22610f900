/* Reading and writing parts of arrays. */
#ifndef AF_INDEX_H
#define AF_INDEX_H

#include <af/defines.h>

#ifdef __cplusplus
extern "C" {
#endif

/** The part of `in` that one sequence per axis picks. A lone sequence addresses the flat data. */
AFAPI af_err af_index(af_array *out, af_array in, unsigned ndims, const af_seq *seqs);

/** The slices of `in` along `dim` whose positions the vector `indices` lists. */
AFAPI af_err af_lookup(af_array *out, af_array in, af_array indices, unsigned dim);

/** Indexes each axis by a sequence or an array. Several arrays combine as an outer product. */
AFAPI af_err af_index_gen(af_array *out, af_array in, dim_t ndims, const af_index_t *indexers);

/**
 * Gives `lhs` with the picked part replaced by `rhs`. `*out` is read: if it is `lhs`, that handle
 * is updated, and otherwise it receives a new one.
 */
AFAPI af_err af_assign_seq(af_array *out, af_array lhs, unsigned ndims, const af_seq *seqs,
                           af_array rhs);
AFAPI af_err af_assign_gen(af_array *out, af_array lhs, dim_t ndims, const af_index_t *indexers,
                           af_array rhs);

/** Allocates AF_MAX_DIMS indexers, each set to af_span, and frees them. */
AFAPI af_err af_create_indexers(af_index_t **indexers);
AFAPI af_err af_release_indexers(af_index_t *indexers);

/** Sets the indexer of axis `dim`. */
AFAPI af_err af_set_array_indexer(af_index_t *indexers, af_array indices, dim_t dim);
AFAPI af_err af_set_seq_indexer(af_index_t *indexers, const af_seq *seq, dim_t dim, bool is_batch);
AFAPI af_err af_set_seq_param_indexer(af_index_t *indexers, double begin, double end, double step,
                                      dim_t dim, bool is_batch);

#ifdef __cplusplus
}
#include <af/cxx/all.hpp>
#endif

#endif
