// Heat spreading through a plate with one hot edge, until it settles.
//
//   c++ -std=c++17 heat.cpp $(pkg-config --cflags --libs arrayfire)
#include <arrayfire.h>

#include <cstdio>

int main() try {
    const int n = 17;
    af::array plate = af::constant(0, n, n);
    plate.row(0) = 100;

    // Each inner point becomes the mean of its four neighbours.
    const af::seq inner(1, n - 2);
    const auto relaxed = [&] {
        return 0.25 * (plate(inner - 1, inner) + plate(inner + 1, inner) + plate(inner, inner - 1) +
                       plate(inner, inner + 1));
    };
    int steps = 0;
    while (af::max<float>(af::abs(relaxed() - plate(inner, inner))) > 0.01f) {
        for (int i = 0; i < 50; ++i, ++steps) plate(inner, inner) = relaxed();
    }

    af::array down, across;
    af::grad(down, across, plate);
    const float centre = plate(n / 2, n / 2).scalar<float>();
    std::printf("After %d steps the centre is at %.1f degrees; by symmetry it tends to 25.\n",
                steps, centre);
    af_print(down(af::seq(4), n / 2), 2);
    return std::abs(centre - 25) < 1 ? 0 : 1;
} catch (const af::exception &error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
