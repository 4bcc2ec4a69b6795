from trendtop.ssh.input_parser import MAX_REPEATS, InputParser


async def test_repeats_are_bounded_and_end_at_another_key():
    parser = InputParser()
    parser.feed_text("\x1b[C" * (MAX_REPEATS + 3) + "q")
    groups = []
    for _ in range(3):
        event = await parser.read_event()
        groups.append((event.key, len(parser.read_repeats(event))))
    assert groups == [("right", MAX_REPEATS), ("right", 1), ("q", 0)]
    assert parser.buffered_count == 0
