"""`billsleuth` and `python manage.py`."""

import os
import sys
import tempfile
from contextlib import ExitStack

from django.core.exceptions import ImproperlyConfigured

from billsleuth_site import collector
from billsleuth_site.home import home_path

# Whatever could reach real books or real people.
_OUTWARD = (
    "DATABASE_URL",
    "REDIS_URL",
    "EMAIL_URL",
    "STRIPE_",
    "ZENDESK_",
    "OIDC_",
    "BILLSLEUTH_URL",
)
_THROWAWAY_COMMANDS = ("evaluate", "benchmark")


def _isolate(home: str) -> None:
    """Before settings load, so that the real database is never even configured."""
    for name in [name for name in os.environ if name.startswith(_OUTWARD)]:
        del os.environ[name]
    os.environ |= {"BILLSLEUTH_HOME": home, "BILLSLEUTH_ISOLATED": "true"}


def main() -> None:
    collector.tune()
    # The reader's matrices are small, and workers side by side would fight over the cores.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ["DJANGO_SETTINGS_MODULE"] = "billsleuth_site.settings"
    command = sys.argv[1] if len(sys.argv) > 1 else ""
    with ExitStack() as stack:
        if command == "demo":
            _isolate(str(home_path() / "demo"))
        elif command in _THROWAWAY_COMMANDS:
            _isolate(stack.enter_context(tempfile.TemporaryDirectory(prefix="billsleuth-")))
        try:
            from django.conf import settings
            from django.core.management import execute_from_command_line

            _ = settings.INSTALLED_APPS  # Django would report a bad setting as an unknown command.
            execute_from_command_line(["billsleuth", *sys.argv[1:]])
        except ImproperlyConfigured as error:
            sys.exit(f"Configuration error: {error}")
        except KeyboardInterrupt:
            sys.exit(130)
        except BrokenPipeError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            sys.exit(1)
