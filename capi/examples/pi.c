/*
 * Estimates pi from the share of random points in the unit square that lie within the unit circle.
 *
 *     cc pi.c $(pkg-config --cflags --libs arrayfire) -o pi
 */
#include <arrayfire.h>
#include <stdio.h>
#include <stdlib.h>

static void check(af_err error) {
    if (error == AF_SUCCESS) return;
    char *message = NULL;
    af_get_last_error(&message, NULL);
    fprintf(stderr, "%s: %s\n", af_err_to_string(error), message);
    af_free_host(message);
    exit(EXIT_FAILURE);
}

int main(void) {
    const dim_t points = 200000;
    af_array x, y, radius, one, inside;
    double count, unused;

    /* These calls only record an expression. */
    check(af_randu(&x, 1, &points, f32));
    check(af_randu(&y, 1, &points, f32));
    check(af_hypot(&radius, x, y, false));
    check(af_constant(&one, 1, 1, &points, f32));
    check(af_lt(&inside, radius, one, false));

    /* This one needs a value, so it runs that expression, fused with the count. */
    check(af_count_all(&count, &unused, inside));
    printf("pi is about %.4f\n", 4 * count / (double)points);

    const af_array handles[] = {x, y, radius, one, inside};
    for (size_t i = 0; i < sizeof handles / sizeof *handles; i++) {
        check(af_release_array(handles[i]));
    }
    return EXIT_SUCCESS;
}
