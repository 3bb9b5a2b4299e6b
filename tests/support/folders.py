"""Folders of pictures."""


def fill(folder, blobs):
    folder.mkdir(parents=True, exist_ok=True)
    for number, blob in enumerate(blobs):
        (folder / f"{number}.jpg").write_bytes(blob)
    return folder
