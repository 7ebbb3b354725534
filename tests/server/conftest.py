import pytest


@pytest.fixture
def ready(shop):
    """A job that has run on three baskets."""
    shop.table()
    shop.fill("ab", "ab", "bc")
    shop.create()
    shop.check()
    return shop
