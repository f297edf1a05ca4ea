"""The main screen's features. Help lists their keys in this order."""

from inspector.tui.controllers.alerts import Alerts
from inspector.tui.controllers.bookkeeping import Bookkeeping
from inspector.tui.controllers.controller import Controller
from inspector.tui.controllers.copying import Copying
from inspector.tui.controllers.debugging import Debugging
from inspector.tui.controllers.flagging import Flagging
from inspector.tui.controllers.following import Following
from inspector.tui.controllers.formatting import Formatting
from inspector.tui.controllers.graph import Graph
from inspector.tui.controllers.guide import Guide
from inspector.tui.controllers.jumping import Jumping
from inspector.tui.controllers.log import Log
from inspector.tui.controllers.marking import Marking
from inspector.tui.controllers.navigating import Navigating
from inspector.tui.controllers.recorded import Recorded
from inspector.tui.controllers.replaying import Replaying
from inspector.tui.controllers.searching import Searching
from inspector.tui.controllers.source_line import OpeningSource
from inspector.tui.controllers.stats import Stats
from inspector.tui.controllers.tracking import Tracking

CONTROLLERS: list[type[Controller]] = [
    Navigating,
    Jumping,
    Following,
    Recorded,
    Alerts,
    Searching,
    Tracking,
    Marking,
    Stats,
    Flagging,
    OpeningSource,
    Bookkeeping,
    Formatting,
    Replaying,
    Debugging,
    Graph,
    Log,
    Copying,
    Guide,
]
