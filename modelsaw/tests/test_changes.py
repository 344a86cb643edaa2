"""Which differences between two texts are real, at any size."""

import pytest

from modelsaw.changes import Piece, changes, repeats

LONG = "a word " * 200_000


def differences(before, after, earlier=None, later=None):
    """Each sure difference, as the old text and the new. None if there is only noise."""
    runs = [{"key": Piece(text or before)} for text in (before, after, earlier, later)]
    for change in changes(*runs):
        return (
            [(before[slice(*change.spans[0])], after[slice(*change.spans[1])])]
            if change.spans
            else []
        )
    return None


@pytest.mark.parametrize("length", [0, 497, 500, 1001, len(LONG)])
def test_a_difference_is_found_where_it_stands_in_a_text_of_any_length(length):
    lead, rest = LONG[:length], LONG[:length]
    assert differences(f"{lead} alice {rest}", f"{lead} bob {rest}") == [("alice", "bob")]
    assert differences(f"{lead} {rest}.", f"{lead} {rest}.!") == [("", "!")]


def test_a_clock_in_a_long_text_is_noise():
    first, base, changed, last = (f"{LONG}12:00:0{second} {LONG}" for second in range(4))
    assert differences(base, changed, first, last) is None
    assert repeats({"key": Piece(first)}, {"key": Piece(last)})
    assert not repeats({"key": Piece(first)}, {"key": Piece(first.replace("12:00", "noon"))})


def test_a_difference_is_found_between_numbers_that_are_noise():
    first, base, changed, last = (f"{n} {LONG}{word} {n}" for n, word in enumerate("aaba"))
    assert differences(base, changed, first, last) == [("a 1", "b 2")]


def test_a_number_that_one_repeat_lacks_is_neither_real_nor_noise():
    assert differences("left: 1", "left: 2", earlier="left: none") == []


def test_words_that_a_repeat_adds_hide_words_added_at_the_same_point():
    assert differences("Hello.", "Hello. Bob", later="Hello. Sunny") == []
