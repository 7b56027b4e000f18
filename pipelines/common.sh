# shellcheck shell=bash
# What the shell recipes share.

# Prints a `location` property. gst-launch parses its arguments again, so the name is quoted for it.
location() {
  local name=${1//\\/\\\\}
  echo "location=\"${name//\"/\\\"}\""
}

# Exits unless an element takes these settings. gst-launch only warns of a value out of range, and goes on.
check_settings() {
  local refusal
  if ! refusal=$(GST_DEBUG=0 gst-launch-1.0 -q videotestsrc num-buffers=0 ! "$@" ! fakesink 2>&1) ||
    [[ $refusal == *"out of range"* ]]; then
    echo "$refusal" >&2
    exit 1
  fi
}
