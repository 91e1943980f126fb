"""The `detquant` command, which hands the process over to the bundled executable."""

import os
import signal
import sys
from pathlib import Path


def main() -> None:
    # Python ignores SIGPIPE, and the executable would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.execv(Path(__file__).parent / "bin" / "detquant", ["detquant", *sys.argv[1:]])


if __name__ == "__main__":
    main()
