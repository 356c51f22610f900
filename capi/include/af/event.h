/* Events: marks in a device's queue of work, which can be waited for. */
#ifndef AF_EVENT_H
#define AF_EVENT_H

#include <af/defines.h>

#ifdef __cplusplus
extern "C" {
#endif

/** A new event has no mark, so waiting for it returns at once. Deleting NULL does nothing. */
AFAPI af_err af_create_event(af_event *event);
AFAPI af_err af_delete_event(af_event event);

/** Puts the event after all the work that the active device has been given so far. */
AFAPI af_err af_mark_event(af_event event);

/** Keeps the active device's later work from starting before the mark is reached. */
AFAPI af_err af_enqueue_wait_event(af_event event);

/** Waits until the mark is reached, and for whatever its device has been given since. */
AFAPI af_err af_block_event(af_event event);

#ifdef __cplusplus
}
#include <af/cxx/all.hpp>
#endif

#endif
