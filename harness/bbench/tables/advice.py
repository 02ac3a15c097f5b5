"""What would decide a verdict, and the next command to run."""

import shlex
from pathlib import Path

from bbench.analysis.gate import doubts
from bbench.analysis.headline import headline_figures, seeds_needed
from bbench.analysis.labels import setting
from bbench.analysis.summary import ParserSummary, Summary
from bbench.results.description import Description
from bbench.statistics.verdicts import FEWEST_SEEDS, Evidence
from bbench.tables.model import Remark


def obstacle(evidence: Evidence, about: Description) -> Remark | None:
    """What keeps a verdict undecided, unless it only lacks seeds."""
    if evidence.shapeless:
        return Remark(f"No verdict: {evidence.flat:.0%} of its trees are flat, with no constituent.", True)
    if evidence.out_of_reach:
        lost = f"It lost {evidence.lost_share:.1%} of its trees"
        if evidence.most_lost > 2 * evidence.lost_share:
            lost += f", and {evidence.most_lost:.0%} in {evidence.loses_most}"
        return Remark(f"{lost}, which puts every verdict out of reach.", True, "Mend what makes it fail.")
    if evidence.too_few_sentences:
        return Remark("The test sentences are too few to decide it.", hint="Give more test sentences.")
    if evidence.lost_sentences:
        mend = "Parse the lost sentences again." if about.external else "Mend what makes it lose sentences."
        return Remark("The sentences with no tree could overturn a verdict.", hint=mend)
    if evidence.lost and (evidence.lost_too_much or evidence.design.sequential):
        again = "" if about.external else f"To retry the lost runs, {_repeat(about)}."
        return Remark("The runs that failed or are missing could overturn a verdict.", hint=again)
    return None


def _resume(about: Description) -> str:
    return "" if about.built_in else " --resume"


def _repeat(about: Description) -> str:
    return "repeat `bbench run` as you gave it" + ("" if about.built_in else ", with `--resume`")


def _auto(evidence: Evidence) -> str:
    return f"auto:{2 * max(evidence.seeds, 50)}" if evidence.design.sequential else "auto"


def unproven_words(evidence: Evidence) -> str:
    return f"It is inside the margin on the whole, but not shown to be in {evidence.unproven}."


def next_step(evidence: Evidence, about: Description) -> Remark:
    """For one cell's undecided verdict."""
    if found := obstacle(evidence, about):
        return found
    few = f"A verdict takes at least {FEWEST_SEEDS} seeds." if evidence.seeds < FEWEST_SEEDS else ""
    if evidence.unproven:
        few = unproven_words(evidence)
    many = f"About {evidence.seeds_needed}" if evidence.seeds_needed else "More"
    if about.ensemble:
        hint = f"{many} runs should decide it. Raise `bbench run --seeds`, and average again."
    elif about.external:
        hint = f"{many} seeds, in a new experiment, should decide it."
    else:
        hint = f"`bbench run --seeds {_auto(evidence)}{_resume(about)}` adds seeds until it is decided."
    return Remark(few, hint=hint)


def _symmetry(about: Description) -> str:
    """A record names a plugin's file by at most its last folder."""
    at_hand = (end for end in about.plugin_places.values() if Path(end).is_file())
    words = ["bbench", "symmetry", "--plugin", next(at_hand, about.plugin_argument)]
    words += [] if about.engine == "native" else ["--engine", about.engine]
    for key in about.changed_options:
        words += ["--set", setting(key, about.options[key])]
    return shlex.join(words)


def _to_decide(parser: ParserSummary) -> str:
    about = parser.about
    open_cells = [cell for cell in parser.counted if cell.decisive.verdict == "undecided"]
    mend = f"Mend what makes it fail, and {_repeat(about)}."
    if not about.external and any(cell.errors and not cell.runs for cell in open_cells):
        return mend
    needed = seeds_needed(parser) if parser.provisional else None
    for cell in open_cells:
        only_lacks_seeds = needed and not cell.decisive.lost
        if not only_lacks_seeds and (found := obstacle(cell.decisive, about)):
            return found.hint
    if not parser.counted:
        if about.external:
            return "Give `bbench verdict --twin` its trees for this corpus with reverse=true."
        return f"Repeat `bbench run` with `--twin{_resume(about)}`."
    if about.ensemble:
        return "Raise `bbench run --seeds`, and average again."
    if about.external:
        return "Give `bbench verdict` the trees of more seeds."
    if not (figures := headline_figures(parser)):
        return mend
    evidence = figures[0].cell.decisive
    looked = parser.tested or evidence.design.sequential  # testing again by hand raises the false alarms
    seeds = needed if needed and not looked else _auto(evidence)
    flags = f"--seeds {seeds}{_resume(about)}"
    return f"Run it again with `{flags}`, or check it exactly: `{_symmetry(about)}`"


def _command(parser: ParserSummary, folder: str) -> tuple[int, str]:
    """With its urgency, from 0 for none."""
    if doubts(parser):
        average = ", and average again" if parser.about.ensemble else ""
        return 3, f"Run what is missing or out of date{average}. Until then, no `--expect` passes."
    if parser.verdict == "undecided":
        return 2, _to_decide(parser)
    if parser.biased and folder and not parser.about.external:
        return 1, f"`bbench explain {folder}` says where the lean comes from."
    return 0, f"`bbench summary {folder} --format latex` prints a table for a paper." if folder else ""


def next_command(summary: Summary) -> str:
    """For the parser that most needs one."""
    folder = shlex.quote(str(summary.folder.root)) if summary.folder.root else ""
    commands = [(*_command(parser, folder), parser.label) for parser in summary.in_display_order]
    urgency, command, label = max(commands, key=lambda found: found[0] if found[1] else -1)
    for_whom = f", for {label}" if len(commands) > 1 and urgency > 1 else ""
    return f"Next{for_whom}: {command}" if command else ""
