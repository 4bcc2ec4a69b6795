"""The entry point."""

import gc
import os
import sys

from trendtop.allocators import configure_allocators
lazy from trendtop.cli.app import run_app

EXIT_INTERRUPTED = 130
GC_THRESHOLD = 50_000  # allocations; the default repeatedly scans the modules as they are imported


def main() -> None:
    configure_allocators()
    # Our own threads fill the cores, and OpenBLAS's would busy-wait beside them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(GC_THRESHOLD)
    try:
        sys.exit(run_app())
    except KeyboardInterrupt:
        sys.exit(EXIT_INTERRUPTED)
    finally:
        gc.freeze()  # or the interpreter scans every object several times as it exits


if __name__ == "__main__":
    main()
