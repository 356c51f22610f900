/* */
#ifndef AF_EVENT_H
#define AF_EVENT_H

#include <af/defines.h>

#ifdef __cplusplus
extern "C" {
#endif

#ifdef __cplusplus
}
#include <af/cxx/all.hpp>
#endif

#endif
