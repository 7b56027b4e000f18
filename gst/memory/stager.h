// Copies frames that the work cannot use where they lie into keen memory.
#pragma once

#include "common/executor.h"
#include "gst/memory/pool.h"

namespace keen {

class Stager {
 public:
  /// If the reader is a GPU, the upload runs beside the copy.
  BufferPtr copy(GstBuffer* frame, const VideoFormat& format, const Executor& reader);
  /// Before another format.
  void reset() { pool_.replace(nullptr); }
  void set_flushing(bool flushing) { pool_.set_flushing(flushing); }

 private:
  void copy_and_upload(const Plane& from, const Plane& to, const Executor& reader, GstBuffer* staged,
                       const uint8_t* first_byte);

  OwnPool pool_;
  std::optional<Workers> copiers_;
};

}  // namespace keen
