/*
 * Compiled, as C or C++, into whatever links ArrayFire::afcpu. af_set_backend would reach only one
 * thread, so this sets the default for them all, before the program's own static arrays are made.
 */
#ifndef _POSIX_C_SOURCE
#define _POSIX_C_SOURCE 200112L
#endif
#include <stdlib.h>

__attribute__((constructor(101))) static void select_cpu(void) {
    setenv("ARRAYFUSE_DEVICE", "cpu", 1);
}
