/* Older names of some functions. C++ only. */
#ifdef __cplusplus
#include <af/cxx/all.hpp>
#endif
