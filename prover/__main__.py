"""Starts the `mlir-prover` command."""

import gc
import os
import signal
import sys


def run() -> None:
    # A KeyboardInterrupt in the middle of an import can turn into any other error, or be lost.
    usual = signal.getsignal(signal.SIGINT)
    if usual is signal.default_int_handler:
        signal.signal(signal.SIGINT, lambda number, frame: os._exit(128 + number))
    # What is imported stays to the end, so looking for garbage in it is time lost.
    gc.disable()
    if sys.argv[1:2] == ["check"]:
        from prover.workers.pool import start_ahead

        start_ahead("prover.refinement.pairing", "prover.refinement.decide")
    from prover.cli.main import load, main

    load("".join(sys.argv[1:2]))
    gc.freeze()
    gc.enable()
    signal.signal(signal.SIGINT, usual)
    try:
        main(prog_name="mlir-prover")
    except Exception as error:
        # Python would exit with 1, which tells of a wrong rewrite.
        sys.excepthook(type(error), error, error.__traceback__)
        sys.exit(2)


if __name__ == "__main__":
    run()
