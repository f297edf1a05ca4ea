"""Every rule of the doctor. The table in docs/doctor.md is tested against this list."""

from inspector.analysis.doctor.rule import Rule
from inspector.analysis.doctor.rules.broken_delta_chain import BrokenDeltaChain
from inspector.analysis.doctor.rules.damaged import Damaged
from inspector.analysis.doctor.rules.doubled_list import DoubledList
from inspector.analysis.doctor.rules.dropped_key import DroppedKey
from inspector.analysis.doctor.rules.dropped_task import DroppedTask
from inspector.analysis.doctor.rules.failed import Failed
from inspector.analysis.doctor.rules.goto_and_edge import GotoAndEdge
from inspector.analysis.doctor.rules.ignored_resume import IgnoredResume
from inspector.analysis.doctor.rules.incomplete_recording import IncompleteRecording
from inspector.analysis.doctor.rules.ineffective_write import IneffectiveWrite
from inspector.analysis.doctor.rules.interrupted import Interrupted
from inspector.analysis.doctor.rules.invalid_tool_call import InvalidToolCall
from inspector.analysis.doctor.rules.missing_checkpoint import MissingCheckpoint
from inspector.analysis.doctor.rules.mutated_state import MutatedState
from inspector.analysis.doctor.rules.node_loop import NodeLoop
from inspector.analysis.doctor.rules.overlapping_runs import OverlappingRuns
from inspector.analysis.doctor.rules.recovered import Recovered
from inspector.analysis.doctor.rules.repeated_task import RepeatedTask
from inspector.analysis.doctor.rules.replaced_messages import ReplacedMessages
from inspector.analysis.doctor.rules.resent_history import ResentHistory
from inspector.analysis.doctor.rules.secret import StoredSecret
from inspector.analysis.doctor.rules.suspect_message import SuspectMessage
from inspector.analysis.doctor.rules.tool_error import ToolError
from inspector.analysis.doctor.rules.tool_loop import ToolLoop
from inspector.analysis.doctor.rules.type_drift import TypeDrift
from inspector.analysis.doctor.rules.unanswered_tool_call import UnansweredToolCall
from inspector.analysis.doctor.rules.unfilled_join import UnfilledJoin
from inspector.analysis.doctor.rules.unfinished import Unfinished
from inspector.analysis.doctor.rules.unknown_route import UnknownRoute
from inspector.analysis.doctor.rules.unreadable import Unreadable
from inspector.analysis.doctor.rules.write_conflict import WriteConflict

# Findings that are as grave as each other, and at the same step, are listed in this order.
RULES: tuple[type[Rule], ...] = (
    Damaged,
    Failed,
    Interrupted,
    Unfinished,
    WriteConflict,
    UnknownRoute,
    UnfilledJoin,
    DroppedTask,
    DroppedKey,
    NodeLoop,
    OverlappingRuns,
    MutatedState,
    GotoAndEdge,
    RepeatedTask,
    Unreadable,
    SuspectMessage,
    InvalidToolCall,
    ReplacedMessages,
    IneffectiveWrite,
    UnansweredToolCall,
    ToolLoop,
    ToolError,
    DoubledList,
    ResentHistory,
    TypeDrift,
    StoredSecret,
    IgnoredResume,
    BrokenDeltaChain,
    MissingCheckpoint,
    IncompleteRecording,
)
# For `--recovered`.
WITH_RECOVERED: tuple[type[Rule], ...] = (*RULES, Recovered)
