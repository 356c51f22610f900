// The window class. This library has no graphics, but programs that only may open a window compile.
#pragma once

#include "array.hpp"

using af_window = void *;

namespace af {

/// Every constructor throws AF_ERR_NO_GFX, so no other member is ever called.
class Window {
public:
    Window() { refuse(); }
    Window(const char * /*title*/) { refuse(); }
    Window(int /*width*/, int /*height*/, const char * /*title*/ = nullptr) { refuse(); }
    Window(af_window /*window*/) { refuse(); }
    Window(const Window &) = delete;
    Window &operator=(const Window &) = delete;

    Window &operator()(int /*row*/, int /*column*/) { refuse(); }
    af_window get() const { refuse(); }
    bool close() { refuse(); }

#define AF_DRAWS(name)                                                                             \
    template <class... Args> void name(const Args &...) { refuse(); }
    AF_DRAWS(grid)
    AF_DRAWS(hist)
    AF_DRAWS(image)
    AF_DRAWS(plot)
    AF_DRAWS(plot3)
    AF_DRAWS(scatter)
    AF_DRAWS(scatter3)
    AF_DRAWS(setAxesLabelFormat)
    AF_DRAWS(setAxesLimits)
    AF_DRAWS(setAxesTitles)
    AF_DRAWS(setColorMap)
    AF_DRAWS(setPos)
    AF_DRAWS(setSize)
    AF_DRAWS(setTitle)
    AF_DRAWS(setVisibility)
    AF_DRAWS(show)
    AF_DRAWS(surface)
    AF_DRAWS(vectorField)
#undef AF_DRAWS

private:
    [[noreturn]] static void refuse() {
        throw exception("This library opens no windows. Write pictures with af::saveImage instead.",
                        AF_ERR_NO_GFX);
    }
};

} // namespace af
