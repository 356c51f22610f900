// The C++ functions for devices, memory, printing, files and timing.
#include "check.hpp"

#include <af/cuda.h>
#include <fstream>
#include <iterator>
#include <string>
#include <unistd.h>

namespace {

using af::array;
using af::dim4;

struct TemporaryFile {
    std::string path =
        std::string(std::getenv("TMPDIR") ? std::getenv("TMPDIR") : "/tmp") + "/libaf-XXXXXX";
    int descriptor = mkstemp(path.data());

    ~TemporaryFile() {
        close(descriptor);
        std::remove(path.c_str());
    }
};

/// What `action` writes to the standard output.
template <class Action> std::string printed(Action action) {
    const TemporaryFile file;
    std::fflush(stdout);
    const int saved = dup(STDOUT_FILENO);
    dup2(file.descriptor, STDOUT_FILENO);
    action();
    std::fflush(stdout);
    dup2(saved, STDOUT_FILENO);
    close(saved);
    std::ifstream in(file.path);
    return {std::istreambuf_iterator<char>(in), {}};
}

std::string taken(const char *text) {
    const std::string copy = text;
    af::freeHost(text);
    return copy;
}

bool has(const std::string &text, const char *part) { return text.find(part) != std::string::npos; }

void devices() {
    const af::Backend backend = af::getActiveBackend();
    af::setBackend(backend);
    const array a{1};
    EXPECT(af::getBackendCount() >= 1 && (af::getAvailableBackends() & backend) &&
           af::getBackendId(a) == backend);

    const int count = af::getDeviceCount();
    af::setDevice(count - 1);
    EXPECT(af::getDevice() == count - 1 && af::getDeviceId(array{1}) == count - 1);
    af::deviceset(0);
    EXPECT(af::deviceget() == 0 && af::devicecount() == count);
    EXPECT(af::isDoubleAvailable(0) && af::isHalfAvailable(0));
    THROWS(af_set_device(count), af::setDevice(count));
    THROWS(AF_SUCCESS, af::sync(), af::sync(0));

    const std::string description = taken(af::infoString());
    EXPECT(has(description, "ArrayFire") && printed(af::info) == description);
    char name[64] = "", old_name[64] = "", platform[10], toolkit[64], compute[10];
    af::deviceInfo(name, platform, toolkit, compute);
    af::deviceprop(old_name, platform, toolkit, compute);
    EXPECT(*name && std::string(name) == old_name);

    if (backend == AF_BACKEND_CUDA) {
        cudaStream_t stream = nullptr;
        EXPECT(afcu_get_stream(&stream, 0) == AF_SUCCESS && afcu::getStream(0) == stream);
        afcu::setNativeId(afcu::getNativeId(0));
        EXPECT(af::getDevice() == 0);
    } else {
        THROWS(AF_ERR_NOT_SUPPORTED, afcu::getStream(0));
        THROWS(AF_ERR_NOT_SUPPORTED, afcu::getNativeId(0));
        THROWS(AF_ERR_NOT_SUPPORTED, afcu::setNativeId(0));
    }
}

size_t bytes_in_use() {
    size_t bytes = 0, buffers = 0, locked_bytes = 0, locked_buffers = 0;
    af::deviceMemInfo(&bytes, &buffers, &locked_bytes, &locked_buffers);
    return locked_bytes;
}

void memory() {
    EXPECT(af::getSizeOf(c64) == 16);
    const array v{1.f, 2.f};
    for (float *host : {af::allocHost<float>(2), static_cast<float *>(af::allocHost(2, f32))}) {
        v.host(host);
        EXPECT(host[1] == 2);
        af::freeHost(host);
    }
    for (float *host : {af::pinned<float>(2), static_cast<float *>(af::pinned(2, f32))}) {
        v.host(host);
        EXPECT(host[1] == 2);
        af::freePinned(host);
    }
    THROWS(AF_ERR_NO_MEM, af::allocHost<double>(size_t{1} << 61));

    af::deviceGC();
    const size_t before = bytes_in_use();
    void *first = af::alloc(1024, f32), *second = af::allocV2(4096);
    EXPECT(bytes_in_use() >= before + 8192);
    af::free(first);
    af::freeV2(second);
    EXPECT(bytes_in_use() == before);

    array adopted(2, af::alloc<float>(2), afDevice);
    const float numbers[] = {3, 4};
    adopted.write(numbers, sizeof numbers);
    HOLDS(adopted, 3, 4);

    const size_t step = af::getMemStepSize();
    af::setMemStepSize(2 * step);
    EXPECT(af::getMemStepSize() == 2 * step);
    af::setMemStepSize(step);
    EXPECT(has(printed([] { af::printMemInfo("in use"); }), "in use"));
}

void layout() {
    const float numbers[] = {0, 1, 2, 3, 4, 5, 6, 7};
    const array strided =
        af::createStridedArray(numbers, 1, dim4(2, 2), dim4(1, 3, 6, 6), f32, afHost);
    HOLDS(strided, 1, 2, 4, 5);

    const array whole(4, 2, numbers);
    EXPECT(af::getStrides(whole) == dim4(1, 4, 8, 8) && af::getOffset(whole) == 0);
    EXPECT(af::isLinear(whole) && af::isOwner(whole) && af::getRawPtr(whole) != nullptr);
    EXPECT(!af::isOwner(whole(af::span)));
}

void evaluation() {
    const array x{1.f, 2.f};
    array a = x + 1, b = x + 2, c = x + 3, d = x + 4, e = x + 5;
    array *some[] = {&d, &e};
    af::eval(a, b, c);
    af::eval(2, some);
    for (const array *done : {&a, &b, &c, &d, &e}) {
        int users = 0;
        EXPECT(af_get_data_ref_count(&users, done->get()) == AF_SUCCESS && users == 1);
    }
    HOLDS(af::eval(x * 2), 2, 4);

    const bool flag = af::getManualEvalFlag();
    af::setManualEvalFlag(!flag);
    EXPECT(af::getManualEvalFlag() != flag);
    af::setManualEvalFlag(flag);
}

void printing() {
    const array a{1.5f, 2.25f};
    const std::string text = taken(af::toString("a + 1", a + 1));
    EXPECT(has(text, "a + 1") && has(text, "3.2500"));
    EXPECT(printed([&] { af_print(a + 1); }) == text);
    char *brief = nullptr;
    af::toString(&brief, "a", a, 1);
    EXPECT(printed([&] { af_print(a, 1) }) == taken(brief));
}

void files() {
    const TemporaryFile file;
    const char *path = file.path.c_str();
    EXPECT(af::saveArray("first", array{1, 2}, path) == 0 &&
           af::saveArray("second", array{3.f}, path, true) == 1);
    HOLDS(af::readArray(path, 0), 1, 2);
    HOLDS(af::readArray(path, "second"), 3);
    EXPECT(af::readArrayCheck(path, "second") == 1 && af::readArrayCheck(path, "third") == -1);
}

void timing() {
    // The clock is monotonic, so the order of the readings is all that is asserted.
    const af::timer early = af::timer::start();
    af::timer::start();
    const double since_late = af::timer::stop();
    EXPECT(since_late >= 0 && af::timer::stop(early) >= since_late);

    static long calls = 0;
    EXPECT(af::timeit([] { ++calls; }) >= 0 && calls > 1);
}

void older_names() {
    const array a{2, 3};
    HOLDS(af::mul(a), 6);
    EXPECT(af::mul<int>(a) == 6);
}

/// It is released while the process ends, too late to be computed.
array never_read;

} // namespace

int main() {
    const int status =
        check::run({devices, memory, layout, evaluation, printing, files, timing, older_names});
    never_read = af::randn(7, c64);
    return status;
}
