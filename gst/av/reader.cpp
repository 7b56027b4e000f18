#include "gst/av/reader.h"

#include "gst/av/decoder.h"
#include "gst/av/tiff_reader.h"

namespace keen::av {

std::unique_ptr<FrameReader> FrameReader::open(const std::string& name, Playlist::Kind kind,
                                               DecodeOptions& options) {
  auto demuxer = std::make_unique<Demuxer>(name, kind, options.input);
  if (demuxer->is_still() && demuxer->stream().codecpar->codec_id == AV_CODEC_ID_TIFF)
    return std::make_unique<TiffReader>(*demuxer, kind);
  return std::make_unique<Decoder>(std::move(demuxer), kind, options);
}

}  // namespace keen::av
