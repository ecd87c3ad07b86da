from contextlib import ExitStack

import pytest

from tests.support.site import open_site


@pytest.fixture
def site_with(tmp_path):
    """Opens a site with these settings, on SQLite unless they name a `database_url`."""
    with ExitStack() as stack:
        yield lambda **settings: stack.enter_context(open_site(tmp_path, **settings))


@pytest.fixture
def site(site_with):
    return site_with()


@pytest.fixture
def site_on_each_database(site_with, database_url):
    return site_with(database_url=database_url)
