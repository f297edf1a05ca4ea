from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len

from inspector.history.task import readable_error
from inspector.render.safe import safe
from inspector.render.text import fit, wrap
from tests.helpers import has_controls


@given(st.text(st.characters(max_codepoint=0x2100) | st.just("\ud800")))
def test_no_control_character_survives(text):
    assert not has_controls(safe(text))
    assert len(safe(text).encode().splitlines()) <= 1


def test_controls_stay_visible_and_text_stays_text():
    assert safe("a\x1b[2J\n\x9b [b]東京[/b] 👩‍💻") == "a␛[2J↵\\x9b [b]東京[/b] 👩‍💻"


@given(st.text("ab 東", max_size=60), st.integers(4, 20))
def test_wrapping_and_fitting_keep_to_the_width(text, width):
    lines = list(wrap(text, width))
    assert "".join(lines) == text
    assert max(map(cell_len, lines)) <= width == cell_len(fit(text, width).plain)


def test_an_errors_repr_is_made_readable():
    assert readable_error("ValueError('no\\nway')") == "ValueError: no\nway"
    assert readable_error("OSError(2, 'gone')") == "OSError(2, 'gone')"
