#include "data/video/live_source.hpp"

#include <unistd.h>

#include <algorithm>
#include <map>

#include "data/text.hpp"
#include "data/video/video.hpp"

namespace detquant {
namespace {

/// In microseconds. A server that is silent for so long is taken to be gone.
constexpr const char* patience = "15000000";
/// In microseconds. By default ffmpeg looks at five seconds of a stream before it gives the first frame.
constexpr const char* first_look = "500000";

/// Cameras also send JPEG files in a row, each as a part of one HTTP response.
std::string stream_formats() {
  return fmt::format("{},mpjpeg,jpeg_pipe,png_pipe,ppm_pipe,nut,live_flv", video_containers);
}

LiveSource camera(const std::string& address) {
  const bool is_number = !address.starts_with('/');
#ifdef __APPLE__
  return {address,
          is_number ? "camera " + address : address,
          {"-f", "avfoundation", "-framerate", "30", "-i", address + ":none"}};
#else
  const std::string device = is_number ? "/dev/video" + address : address;
  return {device, device, {"-f", "v4l2", "-i", device}};
#endif
}

/// A URL's host and path, without the password before them and the query after them, which may hold a token.
std::string without_secrets(const std::string& after_scheme) {
  const std::size_t host = after_scheme.rfind('@') + 1;
  const std::size_t query = after_scheme.find('?');
  // Either the password has a '?' or the query has an '@', so any part may be secret.
  if (query < host) return "...";
  return after_scheme.substr(host, query - host);
}

LiveSource network_stream(const std::string& url, std::size_t after_scheme) {
  static const std::map<std::string, std::string> protocols{{"http", "http,tcp"},
                                                            {"https", "https,tls,tcp"},
                                                            {"rtmp", "rtmp,tcp"},
                                                            {"rtmps", "rtmps,tls,tcp"},
                                                            {"rtsp", "rtsp,rtp,udp,tcp"},
                                                            {"rtsps", "rtsps,rtp,srtp,tls,udp,tcp"},
                                                            {"srt", "srt"},
                                                            {"tcp", "tcp"},
                                                            {"udp", "udp"}};
  const std::string scheme = lower_case(url.substr(0, after_scheme));
  const std::string rest = url.substr(after_scheme + 3);
  LiveSource source{scheme + "://" + rest, scheme + "://" + without_secrets(rest)};
  if (!protocols.contains(scheme))
    fail("{}: a stream's URL starts with rtsp, http, https, rtmp, srt, tcp or udp", source.label);
  const bool is_rtsp = scheme.starts_with("rtsp");
  source.opening = {"-protocol_whitelist",
                    protocols.at(scheme),
                    "-format_whitelist",
                    is_rtsp ? "rtsp" : stream_formats(),
                    is_rtsp ? "-timeout" : "-rw_timeout",
                    patience,
                    "-analyzeduration",
                    first_look,
                    "-i",
                    source.address};
  source.may_be_recorded = scheme.starts_with("http");
  return source;
}

}  // namespace

std::unique_ptr<Ffmpeg> LiveSource::start() const {
  if (address == "-" && isatty(STDIN_FILENO) != 0) fail("-: standard input is a terminal; pipe a video into it");
  // As for a file, a rate of 1 on both sides keeps ffmpeg from repeating or dropping frames.
  Ffmpeg::Arguments arguments = opening;
  arguments.insert(arguments.end(), {"-map", "0:V:0", "-vf", "settb=1,setpts=N", "-r", "1", "-pix_fmt", "rgb24", "-c:v",
                                     "ppm", "-threads", "1", "-f", "image2pipe", "pipe:1"});
  return std::make_unique<Ffmpeg>(arguments, label,
                                  address == "-" ? Ffmpeg::Role::reads_our_input : Ffmpeg::Role::converts);
}

std::string LiveSource::complaint(const Ffmpeg& ffmpeg) const {
  std::string cause = ffmpeg.complaint();
  if (const std::size_t at = cause.find(address); at != std::string::npos && address != "-")
    cause.replace(at, address.size(), label);
  if (cause.starts_with("Format not on whitelist"))
    return "it is a playlist, or no video that we read. Give the URL of the stream itself";
  return cause;
}

void LiveSource::refuse(const Ffmpeg& ffmpeg) const {
  const std::string cause = complaint(ffmpeg);
  fail("{}: cannot read frames from it: {}", label, cause.empty() ? "it has none" : cause);
}

std::optional<LiveSource> as_live_source(const ImageSource& source) {
  const auto* path = std::get_if<std::filesystem::path>(&source);
  const std::string text = path != nullptr ? path->string() : "";
  if (text == "-") {
    return LiveSource{text,
                      "standard input",
                      {"-protocol_whitelist", "pipe", "-format_whitelist", stream_formats(), "-analyzeduration",
                       first_look, "-i", "pipe:0"},
                      true};
  }
  if (text.starts_with("/dev/video") || text.starts_with("/dev/v4l/")) return camera(text);
  std::error_code error;
  if (text.empty() || std::filesystem::exists(*path, error)) return std::nullopt;
  if (text.size() <= 2 && text.find_first_not_of("0123456789") == std::string::npos) return camera(text);
  const std::size_t mark = text.find("://");
  return mark != std::string::npos && text.find('/') > mark ? std::optional(network_stream(text, mark)) : std::nullopt;
}

std::optional<LiveSource> live_source_among(const std::vector<ImageSource>& sources) {
  for (const ImageSource& source : sources) {
    std::optional<LiveSource> live = as_live_source(source);
    if (live && sources.size() > 1) fail("{}: a live source must be the only one", live->label);
    if (live) return live;
  }
  return std::nullopt;
}

}  // namespace detquant
