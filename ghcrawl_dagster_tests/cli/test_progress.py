import logging

import pytest

from ghcrawl_dagster.cli.progress import showing_progress
from ghcrawl_dagster.values.usage import Progress

LONG_MESSAGE = "[bold]Not markup[/bold] :smile: " + "and more " * 30 + "words."
ERASE_LINE = "\x1b[2K"
log = logging.getLogger("ghcrawl_dagster.anything")


@pytest.fixture(autouse=True)
def log_everything(caplog):
    caplog.set_level(logging.DEBUG, logger="ghcrawl_dagster")


def test_a_pipe_gets_one_plain_line_for_each_message(capsys):
    with showing_progress() as draw:
        log.debug("Below the level.")
        log.info(LONG_MESSAGE)
        log.warning("%d were lost.", 3)
    log.warning("After the end.")
    assert draw is None
    assert capsys.readouterr().err == f"{LONG_MESSAGE}\nWarning: 3 were lost.\n"


def test_on_a_terminal_a_message_is_printed_above_the_bar(capsys, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")  # This makes rich treat any stream as a terminal.
    monkeypatch.setenv("TERM", "xterm")
    with showing_progress() as draw:
        draw(Progress("repositories", 5, 10))
        log.warning(LONG_MESSAGE)
    before, message, after = capsys.readouterr().err.partition(f"Warning: {LONG_MESSAGE}\n")
    assert message
    assert before.endswith(ERASE_LINE)
    assert "5 of 10 repositories" in after
