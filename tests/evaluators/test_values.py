import pytest
from hypothesis import given
from hypothesis import strategies as st

from tracetwin_evaluators.replies import read_reply
from tracetwin_evaluators.values import leaves, rewritten, walk

JSON = st.recursive(
    st.none() | st.integers() | st.text(max_size=3),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(max_size=3), inner),
    max_leaves=10,
)


@given(JSON)
def test_rewriting_visits_what_walking_finds(value):
    found = dict(walk(value))
    assert rewritten(value, lambda at, _: found.pop(at)) == value
    assert not found


def test_items_of_a_list_share_a_path():
    assert list(leaves({"a": [{"b": 1}, {"b": 2}]}, "x")) == [("x.a[*].b", 1), ("x.a[*].b", 2)]


def test_a_model_s_reply_is_read_through_prose_and_fences():
    assert read_reply('Sure:\n```json\n{"n": "3"}\n```', dict[str, int]) == {"n": 3}
    for reply in ("No.", '{"n": "many"}', '{"n":' * 100_000 + "}"):
        with pytest.raises(ValueError, match=r"\w"):
            read_reply(reply, dict[str, int])
