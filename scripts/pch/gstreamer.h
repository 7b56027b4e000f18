// Precompiled, to shorten the build.
#include <gst/base/gstbasetransform.h>
#include <gst/video/video.h>

#include <condition_variable>
#include <deque>
#include <thread>

#include "scripts/pch/standard.h"
