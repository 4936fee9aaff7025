"""Suggests what a user may have meant by a mistyped name."""

from collections.abc import Callable, Iterable

_LEAST_SIMILARITY_PERCENT = 60


def did_you_mean(
    typed: str,
    choices: Iterable[str],
    *,
    limit: int = 1,
    compare_by: Callable[[str], str] | None = None,
    show_as: str = "{}",
) -> str:
    """Return a sentence to append to an error, such as " Did you mean a or b?", or "" if no choice is similar.

    `compare_by` is applied to the typed text and to each choice before they are compared. `show_as` is a format string
    for each suggestion.
    """
    # Only a command that fails needs this library, so the others do not wait for it to load.
    from rapidfuzz import fuzz, process

    matches = process.extract(
        typed,
        list(choices),
        scorer=fuzz.ratio,
        processor=compare_by,
        limit=limit,
        score_cutoff=_LEAST_SIMILARITY_PERCENT,
    )
    if not matches:
        return ""
    suggestions = [show_as.format(choice) for choice, _score, _index in matches]
    return f" Did you mean {' or '.join(suggestions)}?"
