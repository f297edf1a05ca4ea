"""What to send with a report of a fault in lgi itself."""

import platform
import sys
import traceback

from inspector.support.errors import without_passwords


def bug_report(error: BaseException) -> list[str]:
    """Lines. They hold no variable's value, but the error's own message may quote stored text."""
    text = without_passwords("".join(traceback.format_exception(error)), sys.argv)
    return [f"Python {platform.python_version()} on {platform.platform(terse=True)}", *text.splitlines()]
