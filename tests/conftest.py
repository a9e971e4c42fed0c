import signal

import pytest

pytest.register_assert_rewrite("support")

# A shell's background job ignores Ctrl-C, and so would every program that the tests start.
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGQUIT, signal.SIG_DFL)


def pytest_addoption(parser):
    parser.addoption("--long", action="store_true", help="also run the tests that take minutes")


def pytest_collection_modifyitems(config, items):
    if not config.getoption("--long"):
        items[:] = [item for item in items if "long" not in item.keywords]


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(autouse=True)
def time_limit(request):
    """A test that hangs fails, and the rest go on."""
    signal.signal(signal.SIGALRM, lambda *_: pytest.fail("it took too long"))
    signal.alarm(3600 if request.node.get_closest_marker("long") else 180)
    yield
    signal.alarm(0)
