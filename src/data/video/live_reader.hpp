#pragma once

#include <chrono>
#include <condition_variable>
#include <deque>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>

#include "core/fail.hpp"
#include "data/video/live_source.hpp"

namespace detquant {

struct LiveFrame {
  Image pixels;
  std::size_t number = 0;  ///< Dropped frames count too.
  std::chrono::steady_clock::time_point arrival;
};

/// Reads a live source on a thread of its own, so that what is taken is always new.
class LiveReader {
 public:
  /// It is called again and again during a wait, and ends that by returning false or by throwing.
  using GoesOn = std::function<bool()>;

  explicit LiveReader(LiveSource source);
  ~LiveReader();
  LiveReader(const LiveReader&) = delete;
  LiveReader& operator=(const LiveReader&) = delete;

  /// Up to this many of the first frames, which `next` still gives. None is dropped before that is first called.
  std::vector<Image> first_frames(std::size_t count, const GoesOn& goes_on);
  /// Nothing at the end. Fails if there was no frame at all.
  std::optional<LiveFrame> next(const GoesOn& goes_on);

  const LiveSource& source() const { return source_; }
  std::size_t dropped() const;
  void warn_of_errors(Warnings& warnings) const;

 private:
  void read_all();
  /// Until so many frames are there, or no more will come.
  bool wait_for(std::size_t count, std::unique_lock<std::mutex>& lock, const GoesOn& goes_on);

  LiveSource source_;
  std::unique_ptr<Ffmpeg> ffmpeg_;
  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<LiveFrame> frames_;
  std::size_t room_ = 1;
  std::size_t read_ = 0;
  std::size_t dropped_ = 0;
  bool is_running_ = false;
  bool has_ended_ = false;
  std::exception_ptr failure_;
  std::thread thread_;
};

}  // namespace detquant
