"""Every rule of the audit. The table in docs/size.md, which gives their thresholds, is tested against this list."""

from inspector.analysis.audit.rule import Rule
from inspector.analysis.audit.rules.carried_value import CarriedValue
from inspector.analysis.audit.rules.copied import CopiedIntoSends, CopiedIntoSubgraph, DuplicateContent
from inspector.analysis.audit.rules.frequent_snapshots import FrequentSnapshots
from inspector.analysis.audit.rules.growing import GrowingList, GrowingText
from inspector.analysis.audit.rules.idle_field import IdleField
from inspector.analysis.audit.rules.inline_media import InlineMedia
from inspector.analysis.audit.rules.orphaned_writes import OrphanedWrites
from inspector.analysis.audit.rules.rewritten_delta import RewrittenDelta
from inspector.analysis.audit.rules.rewritten_object import RewrittenObject

# A rule sees what those before it found in a channel.
RULES: tuple[type[Rule], ...] = (
    DuplicateContent,
    CopiedIntoSubgraph,
    CopiedIntoSends,
    RewrittenDelta,
    FrequentSnapshots,
    InlineMedia,
    GrowingList,
    GrowingText,
    RewrittenObject,
    CarriedValue,
    IdleField,
    OrphanedWrites,
)
