from tests.support.tui_recording import NOON, TWO_EVENTS_TIME
from tui.actions.presenter_follower import PresenterFollower


async def test_follower_mirrors_presenter_until_it_gets_input(open_monitor):
    async with open_monitor(TWO_EVENTS_TIME) as presenter:
        await presenter.type_text("ojp\n")
        event = presenter.selections.events.current
        async with open_monitor(NOON, (80, 24)) as follower:
            follower.screen.set_controller(PresenterFollower(presenter.state))
            assert "12:40" in await follower.wait_for_text("Posts in the past hour")
            events = follower.selections.events
            assert events.current == event and events.is_pinned(event)
            assert events.sort_order == "busiest now"
            await follower.type_text("0p")
            assert "following" not in follower.get_text("Header")
        assert presenter.selections.events.is_pinned(event)
        assert presenter.state.navigation.view == "event"
