from replay.store.cached_records import iter_cached_chunks


def test_chunks_are_cached_only_once_all_are_consumed(cache_directory):
    interrupted = iter_cached_chunks("key", [b"a", b"b"])
    assert next(interrupted) == b"a"
    interrupted.close()
    assert not list(cache_directory.iterdir())
    assert list(iter_cached_chunks("key", [b"c", b""])) == [b"c", b""]
    assert list(iter_cached_chunks("key", [b"d"])) == [b"c", b""]
