/* The elements of f16 arrays. */
#ifndef AF_HALF_H
#define AF_HALF_H

/* Unnamed members and short bit-fields are extensions that every supported compiler has. */
#if defined(__GNUC__)
#define AF_EXTENSION __extension__
#else
#define AF_EXTENSION
#endif

/** An IEEE binary16 number, as its bits or as their three fields. */
AF_EXTENSION typedef struct af_half {
    union {
        unsigned short data_;
        struct {
            unsigned short fraction : 10;
            unsigned short exponent : 5;
            unsigned short sign : 1;
        };
    };
} af_half;

#ifdef __cplusplus
namespace af {
using half = af_half;
}
#endif

#endif
