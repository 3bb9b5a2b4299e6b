from hypothesis import given
from hypothesis import strategies as st

from worker.discovery.srcset import FITTING_WIDTH, choose


@given(st.sets(st.integers(1, 4000), min_size=1, max_size=10), st.sampled_from([",", ", ", " ,\n"]))
def test_the_narrowest_image_that_is_wide_enough_is_chosen(widths, separator):
    best = min((width for width in widths if width >= FITTING_WIDTH), default=max(widths))
    assert choose(separator.join(f"a,{width}.jpg {width}w" for width in widths)) == f"a,{best}.jpg"


def test_a_candidate_with_a_bad_descriptor_is_dropped():
    assert choose(f"a.jpg -1x, b.jpg {'9' * 5000}w, c.jpg nanx, d.jpg 1.5x") == "d.jpg"


def test_a_candidate_without_a_descriptor_counts_as_1x():
    assert choose("a.jpg, b.jpg 2x") == "a.jpg"


@given(st.text("a, 1.wx()\n"))
def test_any_text_gives_a_part_of_itself_or_nothing(text):
    chosen = choose(text)
    assert chosen is None or (chosen and chosen in text)
