import signal

import pytest
from django.contrib.auth.models import Group
from django.core.cache import cache
from django.db import connection
from hypothesis import settings as hypothesis_settings

from billing.audit import triggers
from billing.models import FinanceSettings, User
from billsleuth_site import collector
from investigations.access import roles
from tests.kit import browser
from tests.kit.installation import COMPANY, Installation, Template
from tests.kit.model_server import ModelServer
from tests.kit.stripe_account import StripeServer, account

collector.tune()
hypothesis_settings.register_profile("seeded", derandomize=True, database=None, deadline=None)
hypothesis_settings.load_profile("seeded")
# A shell's background job ignores Ctrl-C, and so would the processes that tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def _own_home(settings, tmp_path):
    settings.BILLSLEUTH_HOME = tmp_path
    settings.PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
    settings.WHITENOISE_AUTOREFRESH = True  # Or each test client would index the static files.
    settings.CACHES = {
        "default": settings.CACHES["default"] | {"KEY_PREFIX": f"{id(cache)}{tmp_path}"}
    }


@pytest.fixture
def committed(transactional_db):
    """A database that other threads can see. The triggers would refuse the flush afterwards."""
    yield
    triggers.remove()


@pytest.fixture
def person(request):
    if "committed" not in request.fixturenames:
        request.getfixturevalue("db")
    FinanceSettings.objects.update(**COMPANY)  # A flush takes the template's away.

    def make(name, role=roles.REVIEWER, **fields):
        user = User.objects.create_user(name, password="correct horse", **fields)
        if role:
            user.groups.add(Group.objects.get(name=role))
        return user

    return make


@pytest.fixture
def reviewer(person):
    return person("reviewer1")


@pytest.fixture
def second_reviewer(person):
    return person("reviewer2")


@pytest.fixture
def manager(person):
    return person("manager", roles.FINANCE_MANAGER)


@pytest.fixture
def agent(person):
    return person("support", roles.SUPPORT)


@pytest.fixture(scope="session")
def template(tmp_path_factory):
    with Template(tmp_path_factory.mktemp("template")) as migrated:
        yield migrated


@pytest.fixture(scope="session")
def django_db_setup(template, tmp_path_factory):
    """In place of pytest-django's, which would run the migrations a second time."""
    with Installation(tmp_path_factory.mktemp("database"), template) as copy:
        connection.settings_dict["NAME"] = copy.database
        yield


@pytest.fixture
def installation(template, tmp_path):
    """A migrated BillSleuth of its own, run through real processes."""
    with Installation(tmp_path / "home", template) as made:
        yield made


@pytest.fixture(scope="session")
def chromium():
    with browser.chromium() as started:
        yield started


@pytest.fixture
def model(settings, monkeypatch):
    """An OpenAI-compatible server that is honest until a test gives it another part."""
    monkeypatch.setattr("agent.llm.client.PAUSES", (0, 0))
    with ModelServer() as server:
        settings.LLM_BASE_URL, settings.LLM_MODEL = f"{server.url}/v1", "scripted"
        settings.LLM_API_KEY = server.KEY
        yield server


@pytest.fixture
def stripe_server(settings, monkeypatch):
    monkeypatch.setattr("billing.importers.stripe.api.RATE_LIMIT_PAUSES", (0, 0, 0))
    with StripeServer(account()) as server:
        settings.STRIPE_API_BASE, settings.STRIPE_API_KEY = server.url, server.READ_KEY
        yield server
