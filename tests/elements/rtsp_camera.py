"""An RTSP server on loopback, with one H.264 stream: rtsp_camera.py PORT udp|tcp"""

import sys

import gi

gi.require_versions({"Gst": "1.0", "GstRtsp": "1.0", "GstRtspServer": "1.0"})
from gi.repository import GLib, Gst, GstRtsp, GstRtspServer  # noqa: E402

Gst.init(None)
factory = GstRtspServer.RTSPMediaFactory()
factory.set_launch(
    "videotestsrc is-live=true ! video/x-raw,format=I420,width=160,height=120 ! "
    "x264enc tune=zerolatency key-int-max=5 ! rtph264pay name=pay0 config-interval=-1"
)
factory.set_protocols(getattr(GstRtsp.RTSPLowerTrans, sys.argv[2].upper()))
server = GstRtspServer.RTSPServer(address="127.0.0.1", service=sys.argv[1])
server.get_mount_points().add_factory("/camera", factory)
assert server.attach(None)
print("ready", flush=True)
GLib.MainLoop().run()
