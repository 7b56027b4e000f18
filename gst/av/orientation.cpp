#include "gst/av/orientation.h"

namespace keen::av {
namespace {

const uint8_t* display_matrix_of(const AVStream& stream) {
#if LIBAVFORMAT_VERSION_MAJOR >= 61
  const AVPacketSideData* data = av_packet_side_data_get(
      stream.codecpar->coded_side_data, stream.codecpar->nb_coded_side_data, AV_PKT_DATA_DISPLAYMATRIX);
  return data ? data->data : nullptr;
#else
  return av_stream_get_side_data(&stream, AV_PKT_DATA_DISPLAYMATRIX, nullptr);
#endif
}

}  // namespace

const char* orientation_of(const AVFrame& frame, const AVStream& stream) {
  const AVFrameSideData* own = av_frame_get_side_data(&frame, AV_FRAME_DATA_DISPLAYMATRIX);
  const auto* m = reinterpret_cast<const int32_t*>(own ? own->data : display_matrix_of(stream));
  if (!m) return "rotate-0";
  // The matrix takes (x, y) to (m0 x + m3 y, m1 x + m4 y). The names are those that videoflip undoes.
  if (std::abs(int64_t{m[0]}) >= std::abs(int64_t{m[1]})) {
    return m[0] >= 0 ? (m[4] >= 0 ? "rotate-0" : "flip-rotate-180")
                     : (m[4] >= 0 ? "flip-rotate-0" : "rotate-180");
  }
  return m[1] > 0 ? (m[3] < 0 ? "rotate-90" : "flip-rotate-270")
                  : (m[3] < 0 ? "flip-rotate-90" : "rotate-270");
}

}  // namespace keen::av
