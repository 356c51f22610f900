// Features, matching, the filters that keep or find edges, and the window that cannot be opened.
#include "check.hpp"

#include <cstring>
#include <utility>

using namespace af;

namespace {

/// A black image of 13 by 15 with one bright pixel, in row 6 and column 7.
array dot_image() {
    std::vector<float> pixels(13 * 15);
    pixels[7 * 13 + 6] = 60;
    return array(13, 15, pixels.data());
}

void lists_of_features() {
    EXPECT(features().getNumFeatures() == 0 && features().getX().isempty());
    features two(2), copied = two;
    EXPECT(copied.get() != two.get());
    const features moved = std::move(two);
    two = moved;
    copied = features();
    EXPECT(two.getNumFeatures() == 2 && copied.getNumFeatures() == 0);
    HOLDS(two.getScore(), 0, 0);
}

void corners() {
    // All 16 pixels of the circle are darker than the dot, each by 40 more than the threshold.
    const features found = fast(dot_image());
    HOLDS(found.getX(), 7);
    HOLDS(found.getY(), 6);
    HOLDS(found.getScore(), 640);
    HOLDS(found.getOrientation(), 0);
    HOLDS(found.getSize(), 1);

    // An array outlives its list.
    const array x = harris(dot_image()).getX();
    HOLDS(x, 7);
    // The dot is like no pixel but itself.
    HOLDS(susan(dot_image()).getScore(), 9);
}

void matching() {
    const array image(dim4(2, 2), {1.f, 2.f, 3.f, 5.f}), pair(dim4(1, 2), {2.f, 5.f});
    HOLDS(matchTemplate(image, pair), 3, 0, 6, 8);

    array index, distance;
    nearestNeighbour(index, distance, array{3.f, 7.f}, image);
    HOLDS(index, 1);
    HOLDS(distance, 4);
    hammingMatcher(index, distance, array{7u}, array(dim4(1, 3), {0u, 5u, 1u}), 0, 2);
    HOLDS(index, 1, 2);
    HOLDS(distance, 1, 2);
}

void fitting_a_map() {
    const array x{0.f, 1.f, 0.f, 1.f}, y{0.f, 0.f, 1.f, 1.f};
    array map;
    int inliers = 0;
    homography(map, inliers, x, y, array{3.f, 5.f, 3.f, 5.f}, y);
    HOLDS(map, 2, 0, 3, 0, 1, 0, 0, 0, 1);
    EXPECT(inliers == 4);
}

void smoothing() {
    HOLDS(gaussianKernel(2, 2), 0.25, 0.25, 0.25, 0.25);
    HOLDS(gaussiankernel(1, 2), 0.5, 0.5);

    // A radius of 1 stands for a sigma of 0.75, and each pixel's neighbour is the other one.
    const double side = std::exp(-0.5 / (0.75 * 0.75)), total = std::pow(1 + 2 * side, 2);
    HOLDS(dog(array(dim4(1, 2), {1.f, 0.f}), 0, 1), 1 - 1 / total, -side / total);

    const array steps(dim4(2, 2), {10.f, 12.f, 90.f, 90.f});
    HOLDS(bilateral(steps, 1, 0.1f), 10, 12, 90, 90);
    HOLDS(meanShift(steps, 1, 5, 1), 11, 11, 90, 90);

    // With so high a conductance, the centre loses an eighth of itself to each side.
    const array peak(dim4(3, 3), {0.f, 0.f, 0.f, 0.f, 8.f, 0.f, 0.f, 0.f, 0.f});
    HOLDS(anisotropicDiffusion(peak, 0.125f, 1e4f, 1), 0, 0, 0, 0, 4, 0, 0, 0, 0);
}

void edges() {
    // The slope is 3 along dim 0 and 4 along dim 1.
    const array ramp(dim4(3, 3), {0.f, 3.f, 6.f, 4.f, 7.f, 10.f, 8.f, 11.f, 14.f});
    array dx, dy;
    sobel(dx, dy, ramp);
    HOLDS(dx, 0, 24, 0, 0, 24, 0, 0, 24, 0);
    HOLDS(dy, 0, 0, 0, 32, 32, 32, 0, 0, 0);
    HOLDS(sobel(ramp), 0, 24, 0, 32, 40, 32, 0, 24, 0);
    HOLDS(sobel(ramp, 3, true), 0, 24, 0, 32, 56, 32, 0, 24, 0);

    // A bright column has an edge two pixels to each side.
    std::vector<float> pixels(9 * 9);
    for (size_t row = 0; row < 9; ++row) pixels[4 * 9 + row] = 100;
    const array found = canny(array(9, 9, pixels.data()), AF_CANNY_THRESHOLD_MANUAL, 0.2f, 0.8f);
    HOLDS(found.row(4), 0, 0, 1, 0, 0, 0, 1, 0, 0);
}

void no_window_opens() {
    THROWS(AF_ERR_NO_GFX, Window("title").show());
    THROWS(AF_ERR_NO_GFX, Window(640, 480)(0, 1).image(array(), "title"));
    bool names_the_way_out = false;
    try {
        Window window;
    } catch (const exception &error) {
        names_the_way_out = error.err() == AF_ERR_NO_GFX && std::strstr(error.what(), "saveImage");
    }
    EXPECT(names_the_way_out);
}

} // namespace

int main() {
    return check::run(
        {lists_of_features, corners, matching, fitting_a_map, smoothing, edges, no_window_opens});
}
