/* af::dtype_traits. C++ only. */
#ifdef __cplusplus
#include <af/cxx/all.hpp>
#endif
