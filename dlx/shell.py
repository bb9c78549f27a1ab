"""Commands to suggest, written so that they can be pasted into this platform's shell."""

import re
import shlex
import sys


def command(verb: str, *arguments: object) -> str:
    return " ".join(["dlx", verb, *(_quoted(str(argument)) for argument in arguments)])


def _quoted(word: str) -> str:
    if sys.platform != "win32":
        return shlex.quote(word)
    # Double quotes are the only kind that both cmd and PowerShell know, and no Windows path holds one.
    return word if re.fullmatch(r"[\w.:=+/\\-]+", word) else f'"{word}"'
