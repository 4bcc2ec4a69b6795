from tui.state.selections import Selection


def make_selection(*items):
    """Each item is an id and a version, such as "a1"."""
    selection = Selection(lambda item: item[0])
    selection.update_items(items, 100)
    return selection


def test_first_row_is_selected_until_an_item_is_chosen():
    selection = make_selection("a1", "b1")
    selection.update_items(["b2", "a2"], 160)
    assert selection.current == "b2"


def test_chosen_item_is_tracked_when_it_moves_leaves_and_returns():
    selection = make_selection("a1", "b1", "c1")
    selection.move_by(1)
    selected = []
    for items in (["c2", "a2", "b2"], ["a3", "c3"], [], ["a4", "b4"]):
        selection.update_items(items, 160)
        selected.append(selection.current)
    assert selected == ["b2", "a3", None, "b4"]


def test_open_item_stays_current_after_leaving_list_but_not_before_its_timestamp():
    selection = make_selection("a1")
    selection.open_current()
    selection.update_items(["b2"], 160)
    assert (selection.current, selection.index, selection.timestamp) == ("a1", None, 100)
    selection.update_items(["b0"], 40)
    assert selection.current is None


def test_pins_of_a_copy_are_independent():
    original, copy = make_selection("a1"), make_selection()
    copy.copy_from(original)
    assert copy.toggle_pin() and not original.is_pinned("a1")
