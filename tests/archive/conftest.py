import pytest
from support.feeds import Site


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path)


@pytest.fixture(scope="session")
def tidy(tmp_path_factory):
    """The files of a tree whose first three granules came together."""
    site = Site(tmp_path_factory.mktemp("tidy"))
    site.deliver(0, 1, 2)
    site.run()
    return site.content()
