/* */
#ifndef AF_FEATURES_H
#define AF_FEATURES_H

#include <af/defines.h>

#ifdef __cplusplus
extern "C" {
#endif

#ifdef __cplusplus
}
#include <af/cxx/all.hpp>
#endif

#endif
