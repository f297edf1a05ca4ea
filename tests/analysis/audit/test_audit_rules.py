"""A rule is one unit: the runner takes any, and the docs list the real ones."""

import re
from pathlib import Path

from inspector.analysis.audit.budgets import Budgets
from inspector.analysis.audit.rule import Rule
from inspector.analysis.audit.rules import RULES
from inspector.analysis.audit.run import Audit
from inspector.history.database import Database
from inspector.store.opening import open_store
from tests.helpers import write_values

NAMED_BY_THE_STORE = ["free-pages", "oversized-wal"]


class Padded(Rule):
    name = "padded-text"
    fix = "Strip it."

    def check(self, context):
        at, name = context.channel.largest, context.channel.name
        text = context.profile.thread.state(at.key).values[name].text or ""
        return self.finding(at, (name,), len(text) - len(text.strip()), f"'{name}' is padded.")


def test_a_new_rule_is_ranked_among_the_others(db):
    write_values(db, *["word" + " " * 30_000] * 4)
    first, *_, last = Audit(Database(open_store(db)), Budgets(), rules=[Padded, *RULES]).run().findings
    assert first.rule == "carried-value"
    assert (last.rule, last.severity, last.saving, last.fix) == ("padded-text", "info", 30_000, "Strip it.")


def test_the_docs_list_each_rule():
    page = (Path(__file__).parents[3] / "docs/size.md").read_text(encoding="utf-8")
    table = page.partition("\n## What could be saved\n")[2].partition("\n#")[0]
    documented = re.findall(r"^\| `([\w-]+)` \|", table, re.MULTILINE)
    assert sorted(documented) == sorted([*(rule.name for rule in RULES), *NAMED_BY_THE_STORE])
    assert all(rule.fix for rule in RULES)
