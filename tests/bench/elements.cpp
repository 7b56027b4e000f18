// Whole elements with their metas, fed from host memory.
//
//   bench-elements track BACKEND           keentrack on two frames in turn
//   bench-elements scale BACKEND           time and memory at 640x480, and at ten times the pixels
//   bench-elements soak BACKEND [FRAMES [ELEMENT]]
//                                          memory through a million small frames with changing defects
#include <malloc.h>

#include <chrono>
#include <fstream>

#include "common/error.h"

#include "kernels/panel/panel.h"
#include "tests/bench/vision.h"
#include "tests/support/pipeline.h"

namespace keen::bench {
namespace {

using Frames = std::vector<Image>;

double resident_mebibytes() {
  double total = 0, pages = 0;
  std::ifstream("/proc/self/statm") >> total >> pages;
  return pages * static_cast<double>(sysconf(_SC_PAGESIZE)) / 0x1p20;
}

class Feed {
 public:
  Feed(const std::string& chain, std::span<const Image> frames)
      : frames_(frames),
        pipeline_(text_of("appsrc name=in format=time caps=video/x-raw,format=GRAY8,framerate=0/1,width=",
                          frames[0].plane().stride, ",height=", frames[0].plane().height, " ! ", chain,
                          " ! fakesink sync=false async=false")) {
    pipeline_.set_state(GST_STATE_PLAYING);
  }

  /// Microseconds a frame.
  double send(int count) {
    const auto start = std::chrono::steady_clock::now();
    auto* source = GST_APP_SRC(pipeline_["in"]);
    const auto wait_for = [&](guint64 queued) {
      while (gst_app_src_get_current_level_buffers(source) > queued) {
        while (const MiniPtr<GstMessage> message{gst_bus_pop(GST_ELEMENT_BUS(pipeline_.get()))}) {
          if (message->type == GST_MESSAGE_ERROR)
            throw Error(Fault::format, test::text_of_message(message.get(), gst_message_parse_error));
        }
        g_usleep(100);
      }
    };
    for (int i = 0; i < count; ++i, wait_for(32)) {
      const Plane& frame = frames_[sent_++ % frames_.size()].plane();
      gst_app_src_push_buffer(
          source, gst_buffer_new_wrapped_full(GST_MEMORY_FLAG_READONLY, frame.data, frame.span_bytes(), 0,
                                              frame.span_bytes(), nullptr, nullptr));
    }
    wait_for(0);
    return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count() /
           count;
  }

 private:
  std::span<const Image> frames_;
  test::Pipeline pipeline_;
  size_t sent_ = 0;
};

/// Each has up to `max_defects`, in other places.
Frames panels(int width, int height, double pitch_y, int count = 2, int max_defects = 1) {
  Frames frames;
  for (int i = 0; i < count; ++i)
    draw_panel({.pitch_x = 6.3, .pitch_y = pitch_y}, i,
               plant_defects({.defects = max_defects - i / 2 % (max_defects + 1)}, i, width, height),
               frames.emplace_back(width, height).plane());
  return frames;
}

const char* const kElements[] = {"keeninspect",
                                 "keeninspect line-scan=true span-lines=64",
                                 "keentrack max-features=20",
                                 "keencascade",
                                 "keenfollow box=40,30,16,16",
                                 "keenstabilize smoothing=2",
                                 "keenpitch pitch-x=6.3",
                                 "keenmedian",
                                 "keenconvolve preset=emboss",
                                 "keenblur",
                                 "keendiffuse iterations=1 overlap=1"};

void time_tracking(const std::string& backend) {
  for (const VisionCase& what : vision_cases()) {
    if (what.kind != VisionCase::Kind::tracker) continue;
    Feed feed(text_of("keentrack threads=1 max-features=", what.settings.max_features, " quality=",
                      what.settings.quality, what.settings.affine ? " model=affine" : "", backend),
              what.frames());
    feed.send(5);
    std::printf("%-32s %9.0f us\n", what.name.c_str(), feed.send(100));
  }
}

void compare_sizes(const std::string& backend) {
  // It divides both heights. A web that jumped between frames would time the refitting of its lattice.
  constexpr double kPitchY = 60.0 / 11;
  const Frames sizes[] = {panels(640, 480, kPitchY), panels(2048, 1500, kPitchY)};
  for (const char* element : kElements) {
    double times[2], memory[2];
    for (const int i : {0, 1}) {
      malloc_trim(0);
      const double before = resident_mebibytes();
      Feed feed(text_of(element, " threads=1", backend), sizes[i]);
      feed.send(12);
      times[i] = feed.send(i == 0 ? 240 : 24);
      memory[i] = resident_mebibytes() - before;
    }
    std::printf("%-42s %7.0f us, %4.1fx at ten times the pixels; %5.1f MiB, then %5.1f\n", element, times[0],
                times[1] / times[0], memory[0], memory[1]);
  }
}

double free_gpu_mebibytes() { return static_cast<double>(gpu::open_device(0)->free_bytes()) / 0x1p20; }

/// With no element named, all stand in a row.
void soak(const std::string& backend, int count, const char* only) {
  std::string chain;
  for (const char* element : only ? std::span<const char* const>(&only, 1) : kElements)
    chain += element + backend + " threads=1 ! ";
  const Frames frames = panels(160, 120, 5.1, 1009, 3);
  Feed feed(chain + "keenoverlay ! keenreport location=/dev/null", frames);
  for (int tenth = 1; tenth <= 10; ++tenth) {
    const double time = feed.send(count / 10);
    std::printf("%8d frames, %4.0f us each: %.1f MiB resident, %.1f free on the GPU\n", tenth * (count / 10),
                time, resident_mebibytes(), backend.ends_with("cuda") ? free_gpu_mebibytes() : 0);
    std::fflush(stdout);
  }
}

}  // namespace
}  // namespace keen::bench

int main(int argc, char** argv) try {
  const std::string job = argc > 2 ? argv[1] : "",
                    backend = argc > 2 ? std::string(" backend=") + argv[2] : "";
  if (job == "track") return keen::bench::time_tracking(backend), 0;
  if (job == "scale") return keen::bench::compare_sizes(backend), 0;
  if (job == "soak")
    return keen::bench::soak(backend, argc > 3 ? std::stoi(argv[3]) : 1000000, argc > 4 ? argv[4] : nullptr),
           0;
  throw std::runtime_error("usage: bench-elements track|scale|soak BACKEND [FRAMES [ELEMENT]]");
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
