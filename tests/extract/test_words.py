"""A long text that is searched often gets an index, which has to give the same places."""

from cccl_fix.extract.words import find_word, has_any_word

LINE = "k1<<<1, 1>>>(k10, _k1, k1\xe9); k1\n"
TEXT = LINE * 2000


def test_a_word_is_found_alike_before_and_after_the_index_is_made():
    expected = [n * len(LINE) + at for n in range(1, 1999) for at in (2, len(LINE) - 1)]
    span = (len(LINE), len(TEXT) - len(LINE))
    for _ in range(300):
        assert list(find_word(TEXT, "k1", *span)) == expected
    present = [w for w in ["k", "k10", "<<<", "k2"] if has_any_word(TEXT, ["absent", w], *span)]
    assert present == ["k10", "<<<"]
