// Fourier transforms, convolutions, filters, interpolation and the patches of images.
#include "check.hpp"

using namespace af;

namespace {

// With two elements along each axis, a transform is made of sums and differences alone.
array line() { return array{1.f, 3.f}; }
array square() { return array(dim4(2, 2), {1.f, 3.f, 2.f, 6.f}); }
array cube() { return array(dim4(2, 2, 2), {1.f, 3.f, 2.f, 6.f, 0.f, 0.f, 0.f, 0.f}); }

void forward_transforms() {
    HOLDS(real(fft(line())), 4, -2);
    HOLDS(imag(fft(line(), 4)), 0, -3, 0, 3);
    HOLDS(real(fft2(square())), 12, -6, -4, 2);
    HOLDS(real(fft3(cube())), 12, -6, -4, 2, 12, -6, -4, 2);
    HOLDS(real(fftNorm(line(), 0.5)), 2, -1);
    HOLDS(real(fft2Norm(square(), 0.5)), 6, -3, -2, 1);
    HOLDS(real(fft3Norm(cube(), 0.5, 2, 2, 1)), 6, -3, -2, 1);
    HOLDS(real(dft(square())), 12, -6, -4, 2);
    HOLDS(real(dft(square(), dim4(2, 1))), 4, -2);
    HOLDS(real(dft(line(), 0.5, dim4(2))), 2, -1);
    THROWS(AF_ERR_NOT_SUPPORTED, dft(array(1, 1, 1, 2)));
    setFFTPlanCacheSize(1);
}

void inverse_transforms() {
    HOLDS(real(ifft(line())), 2, -1);
    HOLDS(real(ifft2(square())), 3, -1.5, -1, 0.5);
    // One length alone pads nothing, and so does not change the divisor.
    HOLDS(real(ifft2(square(), 4)), 3, -1.5, -1, 0.5);
    HOLDS(real(ifft3(cube(), 2, 2, 1)), 3, -1.5, -1, 0.5);
    HOLDS(real(ifftNorm(line(), 1)), 4, -2);
    HOLDS(real(ifft2Norm(square(), 1)), 12, -6, -4, 2);
    HOLDS(real(ifft3Norm(cube(), 1, 2, 2, 1)), 12, -6, -4, 2);
    HOLDS(real(idft(line())), 4, -2);
    HOLDS(real(idft(square(), dim4(2, 1))), 4, -2);
    HOLDS(real(idft(line(), 0.5, dim4(2))), 2, -1);
}

void transforms_in_place() {
    array z = complex(cube());
    fftInPlace(z);
    HOLDS(real(z), 4, -2, 8, -4, 0, 0, 0, 0);
    ifftInPlace(z);
    fft2InPlace(z);
    HOLDS(real(z), 12, -6, -4, 2, 0, 0, 0, 0);
    ifft2InPlace(z);
    fft3InPlace(z, 0.5);
    ifft3InPlace(z, 2);
    HOLDS(real(z), 1, 3, 2, 6, 0, 0, 0, 0);
}

void real_transforms() {
    HOLDS(real(fftR2C<1>(line(), dim4(4))), 4, 1, -2);
    HOLDS(fftC2R<1>(fftR2C<1>(line())), 2, 6);
    HOLDS(fftC2R<2>(fftR2C<2>(square(), 0.0), false, 0), 1, 3, 2, 6);
    HOLDS(fftC2R<3>(fftR2C<3>(cube()), false, 0), 1, 3, 2, 6, 0, 0, 0, 0);
}

void convolutions() {
    HOLDS(convolve1(line(), line(), AF_CONV_EXPAND), 1, 6, 9);
    HOLDS(fftConvolve1(line(), line(), AF_CONV_EXPAND), 1, 6, 9);
    const array x = square(), volume = cube();
    for (const array &y : {convolve2(x, x), convolve(x, x), filter(x, x), fftConvolve2(x, x),
                           fftConvolve(x, x), convolve(line(), array{1.f, 2.f}, x)})
        HOLDS(y, 24, 36, 24, 36);
    for (const array &y : {convolve3(volume, volume + 1), fftConvolve3(volume, volume + 1)})
        HOLDS(y, 12, 9, 8, 6, 0, 0, 0, 0);
}

void layers() {
    const dim4 one(1, 1), none(0, 0);
    const array x = square(), y = convolve2NN(x, line(), one, none, one);
    HOLDS(y, 6, 12);
    const auto gradient = [&](convGradientType kind) {
        return convolve2GradientNN(y, x, line(), y, one, none, one, kind);
    };
    HOLDS(gradient(AF_CONV_GRADIENT_FILTER), 90, 30);
    HOLDS(gradient(AF_CONV_GRADIENT_DATA), 18, 6, 36, 12);
}

void filters() {
    HOLDS(fir(line(), line()), 1, 6);
    HOLDS(iir(array{2.f}, line(), line()), 2, 0);
    HOLDS(medfilt1(line()), 1, 1);
    HOLDS(medfilt2(square(), 2, 2), 0, 0.5, 0.5, 2.5);
    HOLDS(medfilt(square(), 3, 3, AF_PAD_SYM), 3, 2, 3, 2);
}

void interpolation() {
    const array at{0.5f, 2.f};
    HOLDS(approx1(line(), at), 2, 0);
    HOLDS(approx1(line(), at, 0, 0.0, 2.0), 1.5, 3);
    HOLDS(approx2(square(), at, at, AF_INTERP_BILINEAR, -1), 3, -1);
    HOLDS(approx2(square(), at, 0, 0.0, 2.0, at, 1, 0.5, 1.5), 1.5, 6);
}

void patches() {
    const array rows = unwrap(square(), 1, 2, 1, 1);
    HOLDS(rows, 1, 2, 3, 6);
    HOLDS(wrap(rows, 2, 2, 1, 2, 1, 1), 1, 3, 2, 6);
}

void deconvolutions() {
    // This spread blurs nothing. The linear methods multiply by the 16 pixels of the padded image.
    const array point(dim4(2, 2), {0.f, 0.f, 0.f, 1.f});
    HOLDS(iterativeDeconv(square(), point, 1, 1, AF_ITERATIVE_DECONV_RICHARDSONLUCY), 1, 3, 2, 6);
    HOLDS(inverseDeconv(square(), point, 1, AF_INVERSE_DECONV_TIKHONOV), 8, 24, 16, 48);
}

} // namespace

int main() {
    return check::run({forward_transforms, inverse_transforms, transforms_in_place, real_transforms,
                       convolutions, layers, filters, interpolation, patches, deconvolutions});
}
