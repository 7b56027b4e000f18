#!/usr/bin/env bash
# Inspects a source and publishes a JSON message a frame, and the totals at the end, to an MQTT broker.
# It needs Debian's mosquitto-clients. KEEN_INSPECT may hold settings, such as "threshold=7 line-scan=true".
#
#   pipelines/mqtt.sh mqtt://HOST[:PORT]/TOPIC SOURCE...
#   pipelines/mqtt.sh mqtt://localhost/line/1 v4l2src ! video/x-raw,format=YUY2
set -euo pipefail
if (($# < 2)); then
  sed -n '2,6s/^# \?//p' "$0" >&2
  exit 2
fi
url=$1
shift
read -ra settings <<<"${KEEN_INSPECT:-}"

# shellcheck source=pipelines/common.sh
source "$(dirname "$(realpath "$0")")/common.sh"
check_settings keeninspect "${settings[@]}"

# Reading lines, the client would wait for an absent broker for ever; one message tells at once.
mosquitto_pub -L "$url/status" -q 1 -m started
# It ignores Ctrl-C, so that it still sends what the pipeline writes as it ends. While the broker is away it
# keeps the messages in memory.
exec 3> >(trap '' INT && exec mosquitto_pub -L "$url" -q 1 -l)
client=$!
status=0
gst-launch-1.0 -q -e "$@" ! keeninspect "${settings[@]}" ! keenreport totals=true location=/dev/fd/3 append=true \
  ! fakesink sync=false >&2 || status=$?
exec 3>&-
for ((tenths = 0; tenths < 50; ++tenths)); do
  if ! kill -0 "$client" 2>/dev/null; then
    wait "$client"
    exit "$status"
  fi
  sleep 0.1
done
kill -KILL "$client"
echo "The broker did not take the last results within 5 s, and they are lost" >&2
exit 1
