"""The floor: our decoding and our chain alone, on every core, with no fetching and no store."""

import sys
from multiprocessing import Pool
from pathlib import Path


def classify_all(paths: list[Path], cache: Path) -> int:
    from classifiers.chain import load_chain
    from classifiers.spec import resolve_chain

    chain = load_chain(resolve_chain(), cache_dir=cache)
    return sum(len(chain.classify([path.read_bytes()])) for path in paths)


if __name__ == "__main__":
    files, processes = sorted(Path(sys.argv[1]).iterdir()), int(sys.argv[3])
    with Pool(processes) as pool:
        print(
            sum(
                pool.starmap(
                    classify_all, [(files[n::processes], Path(sys.argv[2])) for n in range(processes)]
                )
            )
        )
