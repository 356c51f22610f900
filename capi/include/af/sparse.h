/* */
#ifndef AF_SPARSE_H
#define AF_SPARSE_H

#include <af/defines.h>

#ifdef __cplusplus
extern "C" {
#endif

#ifdef __cplusplus
}
#include <af/cxx/all.hpp>
#endif

#endif
