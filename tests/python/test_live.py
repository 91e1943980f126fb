"""Live sources: a pipe, and a server on this machine that the test starts."""

import http.server
import json
import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress

import pytest

import detquant as dq

KNOWN = "--std", "255", "--fit", "letterbox", "--rgb"


@pytest.fixture
def server(ffmpeg, scenes):
    """/camera sends JPEG files without end, as a webcam does. /list.m3u8 is a playlist that names /hidden.ts."""
    frame, asked = (scenes.images / "0000.jpg").read_bytes(), []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            if not self.path.startswith(("/camera", "/list")):
                return self.send_error(404)
            self.send_response(200)
            if self.path.startswith("/list"):
                self.end_headers()
                rows = "#EXTM3U", "#EXT-X-TARGETDURATION:1", "#EXTINF:1,", f"{url}/hidden.ts", "#EXT-X-ENDLIST"
                return self.wfile.write("\n".join(rows).encode())
            self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
            self.end_headers()
            with suppress(OSError):
                while True:
                    heading = f"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: {len(frame)}\r\n\r\n"
                    self.wfile.write(heading.encode() + frame + b"\r\n")
                    time.sleep(0.04)
            return None

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as running:
        url = running.url = f"http://127.0.0.1:{running.server_port}"
        running.asked = asked
        threading.Thread(target=running.serve_forever, daemon=True).start()
        yield running
        running.shutdown()


@pytest.fixture
def piped(command, ffmpeg, clip, tmp_path):
    """Runs the command on the clip, repeated, as standard input."""

    def run(*arguments, loops=0):
        stream = ffmpeg("-stream_loop", loops, "-i", clip, "-c", "copy", "-f", "mpegts", "-")
        words = [command, *map(str, arguments), "--json"]
        done = subprocess.run(words, input=stream, capture_output=True, cwd=tmp_path)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    return run


def test_each_piped_frame_is_looked_at_or_counted_as_dropped(piped, result_of, demo_model, clip):
    result = piped("detect", demo_model, "-", *KNOWN)
    from_file = result_of("detect", demo_model, clip, *KNOWN)["results"]
    assert result["images"] + result["dropped"] == len(from_file)
    for found in result["results"]:
        assert found["detections"] == from_file[found["frame"]]["detections"]


def test_quantize_calibrates_on_a_pipe(piped, demo_model):
    result = piped("quantize", demo_model, "-", "--limit", 16, *KNOWN, loops=3)
    assert result["passed"]
    assert result["calibration_images"] + result["check_images"] == 16


def test_a_slow_reader_gets_new_frames(server, demo_model):
    frames = dq.Detector(demo_model, std=255).stream(f"{server.url}/camera")
    numbers = [found.frame for _, found in zip(range(8), frames, strict=False) if not time.sleep(0.3)]
    assert numbers[-1] > 2 * len(numbers)


def test_ctrl_c_ends_the_run_and_keeps_a_playable_file(server, command, ffmpeg, demo_model, tmp_path):
    words = [command, "detect", demo_model, f"{server.url}/camera", *KNOWN, "--json", "-o", "seen.mp4"]
    process = subprocess.Popen(words, cwd=tmp_path, stdout=subprocess.PIPE, start_new_session=True)
    while process.poll() is None and not list(tmp_path.rglob("seen.mp4")):
        time.sleep(0.05)
    time.sleep(0.5)
    # A terminal sends it to the whole group.
    os.killpg(process.pid, signal.SIGINT)
    result = json.loads(process.communicate()[0])
    assert process.returncode == 0
    assert result["images"] > 0
    assert len(ffmpeg("-i", tmp_path / "seen.mp4", "-f", "framecrc", "-").splitlines()) > 6


def test_each_recording_gets_a_name_of_its_own(server, detquant, demo_model, tmp_path):
    assert detquant("detect", demo_model, f"{server.url}/camera", "--limit", 2, cwd=tmp_path).returncode == 0
    assert len(list(tmp_path.glob("live-*-*.detected.mp4"))) == 1


@pytest.mark.parametrize("path", ["/camera?token=secret", "/absent?token=secret"])
def test_a_urls_secrets_are_not_repeated(server, detquant, demo_model, path):
    url = server.url.replace("//", "//admin:secret@") + path
    done = detquant("detect", demo_model, url, "--limit", 1, "--json", *KNOWN)
    assert done.returncode == (0 if "camera" in path else 2)
    assert server.url in done.stdout + done.stderr
    assert "secret" not in done.stdout + done.stderr


@pytest.mark.parametrize("name", ["camera", "absent"])
def test_an_at_sign_in_a_query_does_not_give_it_away(server, detquant, demo_model, name):
    done = detquant("detect", demo_model, f"{server.url}/{name}?user=a@b&token=secret", "--limit", 1, "--json", *KNOWN)
    assert done.returncode == (0 if name == "camera" else 2)
    assert "secret" not in done.stdout + done.stderr


def test_a_url_inside_a_playlist_or_a_list_is_never_opened(server, detquant, demo_model, tmp_path):
    (tmp_path / "list.txt").write_text(f"{server.url}/camera\n")
    (tmp_path / "data.yaml").write_text(f"val: {server.url}/camera\n")
    for source in (f"{server.url}/list.m3u8", tmp_path / "list.txt", tmp_path / "data.yaml"):
        assert detquant("detect", demo_model, source, "--limit", 1, *KNOWN).returncode == 2
    assert server.asked == ["/list.m3u8"]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (("detect", "97"), "/dev/video97: cannot read frames"),
        (("detect", "-", "-"), "must be the only one"),
        (("inspect", "-"), "only detect and quantize take a live source"),
        (("detect", "ftp://127.0.0.1/a.mp4"), "a stream's URL starts with"),
    ],
)
def test_a_live_source_that_cannot_serve_is_refused(detquant, ffmpeg, demo_model, words, cause):
    done = detquant(words[0], demo_model, *words[1:], stdin=subprocess.DEVNULL)
    assert done.returncode == 2
    assert cause in done.stderr


def test_closing_the_window_ends_a_live_run(server, detquant, demo_model, tmp_path):
    player = tmp_path / "ffplay"
    player.write_text(f"#!{sys.executable}\nimport sys\nopen('shown', 'wb').write(sys.stdin.buffer.read(2_000_000))\n")
    player.chmod(0o755)
    path = {"DISPLAY": ":0", "PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}"}
    done = detquant("detect", demo_model, f"{server.url}/camera", "--show", cwd=tmp_path, env=os.environ | path)
    assert done.returncode == 0, done.stderr
    assert sorted(file.name for file in tmp_path.iterdir()) == ["ffplay", "shown"]
    assert (tmp_path / "shown").read_bytes().startswith(b"P6")
