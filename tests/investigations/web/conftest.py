import pytest
from django.conf import settings
from django.test import Client

from billsleuth_site.celery import app
from tests.kit import browser


@pytest.fixture
def desk_of(chromium, live_server, committed):
    """Opens a page as a user who is logged in. Options go to Playwright's `new_context`."""
    desks = []

    def open_page(user, path, **options):
        (client := Client()).force_login(user)
        name = settings.SESSION_COOKIE_NAME
        desks.append(desk := browser.Desk(chromium, live_server.url, **options))
        desk.context.add_cookies(
            [{"name": name, "value": client.cookies[name].value, "url": live_server.url}]
        )
        desk.page.goto(path)
        return desk

    with browser.worker(app):
        yield open_page
        for desk in desks:
            desk.context.close()
    assert [problem for desk in desks for problem in desk.problems] == []
