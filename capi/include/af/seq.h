/* Sequences of positions, for indexing. */
#ifndef AF_SEQ_H
#define AF_SEQ_H

#include <af/defines.h>

#ifdef __cplusplus
extern "C" {
#endif

/** The sequence from `begin` to `end`, inclusive. */
AFAPI af_seq af_make_seq(double begin, double end, double step);

#ifdef __cplusplus
}
#include <af/cxx/all.hpp>
#endif

#endif
