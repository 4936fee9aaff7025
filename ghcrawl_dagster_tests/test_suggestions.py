from ghcrawl_dagster.suggestions import did_you_mean


def test_the_most_similar_choice_comes_first():
    assert did_you_mean("jav", ["rust", "javas", "java"], limit=3) == " Did you mean java or javas?"


def test_nothing_is_suggested_when_no_choice_is_similar():
    assert did_you_mean("cobol", ["rust", "java"]) == ""


def test_a_choice_is_shown_in_its_own_spelling():
    hint = did_you_mean("PYHTON", ["Python"], compare_by=str.lower, show_as="language:{}")
    assert hint == " Did you mean language:Python?"
