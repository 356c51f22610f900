/* Lists of points in an image. */
#ifndef AF_FEATURES_H
#define AF_FEATURES_H

#include <af/defines.h>

#ifdef __cplusplus
extern "C" {
#endif

/** Makes a list of `num` features that are all 0, or another list from one. Release each once. */
AFAPI af_err af_create_features(af_features *feat, dim_t num);
AFAPI af_err af_retain_features(af_features *out, af_features feat);
AFAPI af_err af_release_features(af_features feat);

/** The number of features. */
AFAPI af_err af_get_features_num(dim_t *num, af_features feat);

/** An f32 column with a value for each feature. The list owns the handle: retain it to keep it. */
AFAPI af_err af_get_features_xpos(af_array *out, af_features feat);
AFAPI af_err af_get_features_ypos(af_array *out, af_features feat);
AFAPI af_err af_get_features_score(af_array *score, af_features feat);
AFAPI af_err af_get_features_orientation(af_array *orientation, af_features feat);
AFAPI af_err af_get_features_size(af_array *size, af_features feat);

#ifdef __cplusplus
}
#include <af/cxx/all.hpp>
#endif

#endif
