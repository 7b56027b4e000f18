// Records that no element declares, such as an application's.
#include "common/file.h"
#include "gst/results/metas.h"
#include "tests/elements/backends.h"
#include "tests/support/temporary.h"

namespace keen::test {
namespace {

/// The report of a frame with one such record, and of an event with another.
std::string report_of(const std::string& settings, const std::string& old_text,
                      std::string* warnings = nullptr) {
  const TemporaryFolder folder;
  const std::string path = folder.write("report", old_text);
  Pipeline pipeline(
      "appsrc name=in format=time caps=video/x-raw,format=GRAY8,width=4,height=1,framerate=0/1 ! keenreport "
      "location=" +
      path + " " + settings + " ! fakesink");
  BufferPtr frame = buffer_of(Bytes(4));
  frame->pts = 5;
  attach_record(frame.get(), "scale",
                StructurePtr(gst_structure_from_string(
                    "weighing, part=\"=A,1\", kg=(double)0.000012, count=(uint)4000000000, ticks=(gint64)-7, "
                    "sides={1,2}, rate=1/3, verdict=pass",
                    nullptr)));
  pipeline.set_state(GST_STATE_PLAYING);
  gst_app_src_push_buffer(GST_APP_SRC(pipeline["in"]), frame.release());
  gst_element_send_event(pipeline["in"], new_results_event("line", Record("shift").set("number", 2).get()));
  gst_app_src_end_of_stream(GST_APP_SRC(pipeline["in"]));
  EXPECT_EQ(pipeline.run(), "");
  if (warnings) *warnings = pipeline.warnings;
  return read_file(path, "report", 1);
}

TEST(UnknownRecords, AreWrittenAsJson) {
  EXPECT_EQ(
      report_of("", ""),
      R"({"frame":0,"pts":5,"source":null,"width":4,"height":1,"records":[{"element":"scale","type":"weighing",)"
      R"("fields":{"part":"=A,1","kg":1.2e-05,"count":4000000000,"ticks":-7,"sides":[1,2],"rate":"1/3",)"
      R"("verdict":"pass"}}]})"
      "\n"
      R"({"frame":null,"pts":null,"source":null,"width":4,"height":1,)"
      R"("records":[{"element":"line","type":"shift","fields":{"number":2}}]})"
      "\n");
}

TEST(UnknownRecords, AreJsonInACsvColumnOrElseAWarning) {
  EXPECT_THAT(report_of("format=csv", ""),
              HasSubstr(",,,,line,,shift" + std::string(29, ',') + R"("{""number"":2}")"));
  std::string warnings;
  EXPECT_EQ(report_of("format=csv append=true", "element,kind,frame,pts,verdict\n", &warnings),
            "element,kind,frame,pts,verdict\nscale,weighing,0,5,pass\nline,shift,,,\n");
  EXPECT_THAT(warnings, HasSubstr("no column \"record\""));
}

}  // namespace
}  // namespace keen::test
