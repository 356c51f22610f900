/* af::dim4. C++ only. */
#ifdef __cplusplus
#include <af/cxx/all.hpp>
#endif
