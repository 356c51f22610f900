/* */
#ifndef AF_SIGNAL_H
#define AF_SIGNAL_H

#include <af/defines.h>

#ifdef __cplusplus
extern "C" {
#endif

#ifdef __cplusplus
}
#include <af/cxx/all.hpp>
#endif

#endif
