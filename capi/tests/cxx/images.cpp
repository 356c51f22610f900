// Image files, geometry, colour, statistics, morphology and regions.
#include "check.hpp"

#include <unistd.h>

#include <cstdlib>
#include <string>

using namespace af;

namespace {

/// The rows are (1, 3, 5) and (2, 4, 6).
array picture() { return array(dim4(2, 3), {1.f, 2.f, 3.f, 4.f, 5.f, 6.f}); }

array pixel(float a, float b, float c) { return array(dim4(1, 1, 3), {a, b, c}); }

void files() {
    EXPECT(isImageIOAvailable());
    const char *folder = std::getenv("TMPDIR");
    std::string path = std::string(folder ? folder : "/tmp") + "/libaf-XXXXXX.png";
    EXPECT(close(mkstemps(path.data(), 4)) == 0);
    const char *name = path.c_str();

    saveImage(name, picture());
    HOLDS(loadImage(name), 1, 2, 3, 4, 5, 6);
    saveimage(name, picture());
    EXPECT(loadimage(name, true).dims() == dim4(2, 3, 3));
    saveImageNative(name, picture().as(u16));
    EXPECT(loadImageNative(name).type() == u16);
    EXPECT(unlink(name) == 0);
    THROWS(AF_ERR_RUNTIME, loadImage(name));

    void *saved = saveImageMem(picture());
    HOLDS(loadImageMem(saved), 1, 2, 3, 4, 5, 6);
    deleteImageMem(saved);
    THROWS(AF_ERR_ARG, deleteImageMem(saved));
}

void geometry() {
    HOLDS(resize(picture(), 1, 2), 1, 5);
    HOLDS(resize(0.5f, 1.f, picture()), 1, 3, 5);
    HOLDS(resize(0.5f, picture(), AF_INTERP_LOWER), 1);
    THROWS(AF_ERR_SIZE, resize(NAN, picture()));
    HOLDS(rotate(picture(), 3.14159265f), 6, 5, 4, 3, 2, 1);
    HOLDS(translate(picture(), 0, 1), 3, 4, 5, 6, 0, 0);
    HOLDS(scale(picture(), 0.5f, 1), 1, 3, 5);
    HOLDS(skew(picture(), 0.78539816f, 0), 1, 2, 4, 0, 0, 0);

    const array shift(dim4(3, 3), {1.f, 0.f, 0.f, 0.f, 1.f, 1.f, 0.f, 0.f, 1.f});
    HOLDS(transform(picture(), shift), 3, 4, 5, 6, 0, 0);
    HOLDS(transformCoordinates(shift, 2, 3), 0, 0, 3, 3, 1, 3, 3, 1);
}

void colour() {
    const array red = pixel(1, 0, 0);
    HOLDS(rgb2gray(red), 0.2126);
    HOLDS(gray2rgb(array{2.f}), 2, 2, 2);
    HOLDS(rgb2hsv(red), 0, 1, 1);
    HOLDS(hsv2rgb(pixel(0.5f, 1, 1)), 0, 1, 1);
    HOLDS(rgb2ycbcr(pixel(0, 0, 0)), 16, 128, 128);
    HOLDS(ycbcr2rgb(pixel(235, 128, 128)), 1, 1, 1);
    HOLDS(colorSpace(red, AF_GRAY, AF_RGB), 0.2126);
    HOLDS(colorspace(red, AF_RGB, AF_RGB), 1, 0, 0);
}

void statistics() {
    HOLDS(histogram(picture(), 2, 0, 4), 1, 5);
    HOLDS(histogram(picture(), 2), 3, 3);
    const array levels{0.f, 1.f, 2.f}, counts{1u, 3u, 1u};
    HOLDS(histEqual(levels, counts), 0, 1.5, 2);
    HOLDS(histequal(levels, counts), 0, 1.5, 2);
    HOLDS(sat(picture()), 1, 3, 4, 10, 9, 21);
    HOLDS(moments(picture()), 21, 12, 29, 16);
    double total = 0;
    moments(&total, picture(), AF_MOMENT_M00);
    EXPECT(total == 21);
}

void morphology() {
    const array pair(dim4(1, 2), {1.f, 1.f});
    HOLDS(dilate(picture(), pair), 1, 2, 3, 4, 5, 6);
    HOLDS(erode(picture(), pair), 1, 2, 1, 2, 3, 4);
    HOLDS(dilate3(pixel(2, 1, 0), pixel(1, 1, 1)), 2, 2, 1);
    HOLDS(erode3(pixel(2, 1, 0), pixel(1, 1, 1)), 1, 0, 0);
    HOLDS(minfilt(picture()), 1, 1, 1, 1, 3, 3);
    HOLDS(maxfilt(picture()), 4, 4, 6, 6, 6, 6);
}

void connected_regions() {
    const array diagonal = identity(2, 2, b8);
    HOLDS(regions(diagonal), 1, 0, 0, 2);
    HOLDS(regions(diagonal, AF_CONNECTIVITY_8, s32), 1, 0, 0, 1);

    const array row(dim4(1, 4), {7.f, 0.f, 7.f, 7.f});
    const unsigned x = 0, y = 2;
    HOLDS(confidenceCC(row, array{x}, array{y}, 0, 1, 1, 9), 0, 0, 9, 9);
    HOLDS(confidenceCC(row, array(dim4(1, 2), {x, y}), 0, 1, 1, 9), 0, 0, 9, 9);
    HOLDS(confidenceCC(row, 1, &x, &y, 0, 1, 1, 9), 0, 0, 9, 9);
}

} // namespace

int main() {
    return check::run({files, geometry, colour, statistics, morphology, connected_regions});
}
