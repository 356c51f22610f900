/* Assertions that say where and why, and that NDEBUG does not remove. */
#ifndef CHECK_H
#define CHECK_H

#include <arrayfire.h>
#include <stdio.h>
#include <stdlib.h>

#define EXPECT(condition) expect(condition, #condition, __FILE__, __LINE__)
#define OK(call) expect_success(call, #call, __FILE__, __LINE__)

static inline void expect(bool holds, const char *text, const char *file, int line) {
    if (holds) return;
    fprintf(stderr, "%s:%d: expected %s\n", file, line, text);
    exit(EXIT_FAILURE);
}

static inline void expect_success(af_err error, const char *text, const char *file, int line) {
    if (error == AF_SUCCESS) return;
    char *message = NULL;
    af_get_last_error(&message, NULL);
    fprintf(stderr, "%s:%d: %s gave %d: %s\n", file, line, text, (int)error, message);
    exit(EXIT_FAILURE);
}

#endif
