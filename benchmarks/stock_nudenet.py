"""Stock NudeNet on a folder of photos, a thread in each of several processes. Run by the peers' Python."""

import sys
from multiprocessing import Pool
from pathlib import Path
from typing import Any

_detector: Any = None


def start() -> None:
    import cv2
    import nudenet
    import onnxruntime

    global _detector
    cv2.setNumThreads(1)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    session = onnxruntime.InferenceSession
    # NudeDetector takes no session options, and by default each process would use every core.
    onnxruntime.InferenceSession = lambda path, **_: session(path, options)
    _detector = nudenet.NudeDetector()


def detect(path: Path) -> int:
    return len(_detector.detect(str(path)))


if __name__ == "__main__":
    with Pool(int(sys.argv[2]), start) as pool:
        print(len(pool.map(detect, list(Path(sys.argv[1]).glob("*/*.jpg")), chunksize=16)))
