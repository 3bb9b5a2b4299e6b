import numpy as np
import pytest
from PIL import Image

from classifiers.datasets import image_files, mask_pairs, pictures, read_pair
from classifiers.errors import ClassifierError
from tests.support.swatches import SKIN, swatch, swatch_folder

TRUTH = np.tile(np.arange(192) < 50, (128, 1))


def paired(folder, mask):
    for part in ("images/beach", "masks/beach"):
        (folder / part).mkdir(parents=True)
    Image.fromarray(swatch(SKIN)).save(folder / "images/beach/a.b.JPG")
    Image.fromarray(mask).save(folder / "masks/beach/a.b.png")
    return mask_pairs(folder / "images", folder / "masks")


def test_notes_and_hidden_files_are_not_examples(tmp_path):
    folder = swatch_folder(tmp_path / ".cache/set", SKIN, count=1)
    swatch_folder(folder / ".thumbnails", SKIN)
    for name in ("._0.png", "Thumbs.db", "notes.txt"):
        (folder / name).write_text("x")
    (folder / "download").write_bytes((folder / "0.png").read_bytes())
    assert image_files(folder) == [folder / "0.png", folder / "download"]


@pytest.mark.parametrize(
    "mask",
    [TRUTH, TRUTH * np.uint8(255), TRUTH * np.uint8(1), TRUTH[..., None] * np.uint8([255, 0, 0])],
    ids=["one bit", "white", "zeros and ones", "red"],
)
def test_masks_pair_by_name_and_read_alike_however_they_were_saved(tmp_path, mask):
    (pair,) = paired(tmp_path, mask)
    assert pair.group == "beach"
    assert np.array_equal(read_pair(pair)[1], TRUTH)


def test_a_missing_or_wrongly_sized_mask_is_named(tmp_path):
    (pair,) = paired(tmp_path, TRUTH[:100])
    with pytest.raises(ClassifierError, match="is 192x100, but its image is 192x128"):
        read_pair(pair)
    pair.mask.rename(pair.mask.with_name("other.png"))
    with pytest.raises(ClassifierError, match=r"a\.b\.JPG has no mask"):
        mask_pairs(tmp_path / "images", tmp_path / "masks")


def test_an_empty_folder_and_a_damaged_example_are_named(tmp_path):
    with pytest.raises(ClassifierError, match="holds no images"):
        image_files(tmp_path)
    (tmp_path / "broken.jpg").write_text("not a picture")
    with pytest.raises(ClassifierError, match=r"broken\.jpg cannot be used"):
        list(pictures([tmp_path]))
