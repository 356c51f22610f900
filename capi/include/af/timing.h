/* af::timer and af::timeit. C++ only. */
#ifdef __cplusplus
#include <af/cxx/all.hpp>
#endif
