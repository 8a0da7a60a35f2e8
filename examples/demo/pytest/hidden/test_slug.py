from slug import slugify


def test_words_are_joined_in_lower_case() -> None:
    assert slugify("Ten Green Bottles") == "ten-green-bottles"


def test_a_run_of_punctuation_is_one_hyphen() -> None:
    assert slugify("rock & roll, vol. 2") == "rock-roll-vol-2"


def test_accents_are_dropped() -> None:
    assert slugify("Crème brûlée") == "creme-brulee"


def test_no_hyphen_is_left_at_either_end() -> None:
    assert slugify("  Why not?") == "why-not"
