/* af::Pi, af::Inf and af::NaN. C has none of them. */
#ifdef __cplusplus
#include <af/cxx/all.hpp>
#else
#include <af/defines.h>
#endif
