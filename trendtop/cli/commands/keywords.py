"""`trendtop keywords`."""

import re
from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from replay.core.errors import InputError
from trendtop.cli.options import JsonOption, PeriodOptions, expand_options
from trendtop.console.progress import ConsoleReporter, print_message
lazy from analytics.keywords.expansion import REFERENCE_METHODS
lazy from trendtop.config.activities import tokenize_text
lazy from trendtop.config.settings_file import SettingsFile
lazy from trendtop.console.keywords import print_keywords
lazy from trendtop.export.writers import write_keywords
lazy from trendtop.services.keywords import find_keywords


@expand_options
def run_keywords(
    options: PeriodOptions,
    seed_values: Annotated[
        list[str], Option("--seed", metavar="WORD...", help="The words to expand.")
    ],
    reference_path: Annotated[
        Path | None,
        Option("--reference", metavar="FILE", help="Check-ins, or a count for each hour."),
    ] = None,
    categories: Annotated[
        list[str] | None,
        Option("--category", metavar="NAME", help="The rows of the reference to use."),
    ] = None,
    max_words: Annotated[
        int, Option("--top", metavar="N", min=1, max=200, help="Words from each method.")
    ] = 20,
    activity_name: Annotated[
        str | None, Option("--save", metavar="NAME", help="Save the words as an activity.")
    ] = None,
    method: Annotated[
        Literal["temporal", "apmi", "context", "hybrid"] | None,
        Option("--method", help="The method to save: hybrid or, with no reference, context."),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Expand seed words into the keywords that signal an activity."""
    files = options.files or []
    # In `--seed coffee latte`, Typer parses `latte` as a FILE argument.
    while files[1:] and str(files[-1]).lstrip("#").isalnum() and not files[-1].exists():
        seed_values.insert(1, str(files.pop()))
    config = options.build_replay_config()
    if not (seeds := tokenize_text(" ".join(seed_values))):
        raise InputError("The --seed words are too common or too short. Try --seed coffee,latte.")
    method = method or ("hybrid" if reference_path else "context")
    if not reference_path and (method in REFERENCE_METHODS or categories):
        raise InputError("--category and the temporal and hybrid methods need --reference FILE.")
    if activity_name and not re.fullmatch(r"\w[\w -]{0,39}", activity_name):
        raise InputError(
            f"--save {activity_name} is not a name. Use up to 40 letters, digits and spaces."
        )
    result = find_keywords(
        config, seeds, reference_path, categories or [], max_words, ConsoleReporter()
    )
    (write_keywords if as_json else print_keywords)(result)
    if activity_name:
        keywords = next(item.words for item in result.expansions if item.method == method)
        if old_words := options.preferences.activities.get(activity_name):  # maybe edited by hand
            print_message(f"Replacing the words of {activity_name}: {', '.join(old_words)}.")
        settings = SettingsFile()
        settings.save_activity(activity_name, [*seeds, *(keyword.word for keyword in keywords)])
        print_message(f"Saved the seeds and {len(keywords)} words by {method} in {settings.path}.")
