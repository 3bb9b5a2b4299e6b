import pytest

from store.names.suffixes import has_image_path, is_image_name


@pytest.mark.parametrize(
    "suffix", ["jpg", "JPEG", "jfif", "png", "webp", "avif", "tif", "heic", "heif", "jxl"]
)
def test_a_picture_is_named_by_the_end_of_its_path_and_not_by_its_query(suffix):
    assert is_image_name(f"a.{suffix}")
    assert has_image_path(f"https://a.test/a.{suffix}?w=1")
    assert not has_image_path(f"https://a.test/view?file=a.{suffix}")
    assert not is_image_name(f"a.{suffix}.html")
