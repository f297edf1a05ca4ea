"""A rule is one unit: the runner takes any, and the docs list the real ones."""

import re
from pathlib import Path

from make_corpus import chain

from inspector.analysis.doctor.rule import Rule
from inspector.analysis.doctor.rules import RULES
from inspector.analysis.doctor.run import Doctor
from inspector.history.database import Database
from inspector.store.opening import open_store
from tests.helpers import Box, on, saver_at

KEY = "sk-" + "proj-Ab3dEf6hIj9kLm2nOp5qRs8t"


class Emptied(Rule):
    name = "emptied"
    severity = "warning"
    fix = "Leave the key out."

    def on_checkpoint(self, at, row, before, values):
        if "value" in before and before["value"].text and values["value"].text == "":
            self.note(at, at.key, at.key, ("value",), before["value"].text)

    def explain(self, context, anomaly):
        message = f"{context.writers(anomaly.key, 'value')} emptied {context.quote(anomaly.evidence)}."
        return self.finding(context, anomaly.key, message, anomaly.path)


class Drafts(Rule):
    name = "draft"
    severity = "info"
    fix = "Delete it."

    def screen(self, clues):
        return clues.thread_id.startswith("draft")

    def check(self, context):
        yield self.finding(context, context.thread.head(), f"It ends at {context.at(context.thread.head())}.")


def examined(db, rules, **texts):
    """Each thread's value goes through these texts."""
    with saver_at(db) as saver:
        for thread, (first, *later) in texts.items():
            nodes = {f"n{n}": lambda _, text=text: {"value": text} for n, text in enumerate(later, 1)}
            chain(Box, **nodes).compile(checkpointer=saver).invoke({"value": first}, on(thread))
    return Doctor(Database(open_store(db)), rules=rules).run().findings


def test_a_new_rule_notes_in_the_quick_pass_and_explains_later(db):
    (finding,) = examined(db, [*RULES, Emptied], healthy=["a", "b"], wiped=["a", "b", ""])
    assert (finding.rule, finding.severity, finding.fix) == ("emptied", "warning", "Leave the key out.")
    assert (finding.thread_id, finding.step, finding.message) == ("wiped", 2, "'n2' emptied \"b\".")


def test_a_new_rule_checks_only_the_threads_that_its_screen_asks_for(db):
    found = examined(db, [Emptied, Drafts], healthy=["a", "b"], wiped=["a", ""], draft=["a", "b"])
    assert [(finding.rule, finding.thread_id) for finding in found] == [("emptied", "wiped"), ("draft", "draft")]


def test_a_new_rule_is_capped_and_prints_no_secret_with_no_code_of_its_own(db):
    found = examined(db, [Emptied], t=[f"use {KEY}", ""] * 12)
    assert [finding.message.partition(" ")[2] for finding in found] == ['emptied "use [REDACTED]".'] * 10


def test_the_docs_list_each_rule_with_its_severity():
    page = (Path(__file__).parents[3] / "docs/doctor.md").read_text(encoding="utf-8")
    table = page.partition("\n## Rules\n")[2].partition("\n## ")[0]
    documented = re.findall(r"^\| `([\w-]+)` \| (\w+) \|", table, re.MULTILINE)
    assert sorted(documented) == sorted((rule.name, rule.severity) for rule in RULES)


def test_each_rule_has_its_own_name_and_a_fix():
    assert len({rule.name for rule in RULES}) == len(RULES)
    assert all(rule.fix for rule in RULES)
