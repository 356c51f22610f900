/* gfor and af::batchFunc. C++ only. */
#ifdef __cplusplus
#include <af/cxx/all.hpp>
#endif
