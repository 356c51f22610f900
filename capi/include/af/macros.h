/* Printing aids for debugging. */
#ifndef AF_MACROS_H
#define AF_MACROS_H

#include <af/device.h>
#include <stdio.h>

/** Like printf, with the file and line before the text and a newline after it. */
#ifndef AF_MSG
#define AF_MSG(...) (printf("%s:%d: ", __FILE__, __LINE__), printf(__VA_ARGS__), (void)puts(""))
#endif

/** Prints the file and line, `message`, and the current device's memory use. */
#define AF_MEM_INFO(message) \
    (printf("%s:%d: ", __FILE__, __LINE__), (void)af_print_mem_info(message, -1))

#endif
