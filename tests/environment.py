"""Loaded before Django, so that no test can reach a real home, model or mailbox."""

import atexit
import os
import shutil
import tempfile

_OUTSIDE = ("LLM_", "BILLSLEUTH_", "EMAIL_URL", "STRIPE_", "ZENDESK_", "OIDC_")
for name in [name for name in os.environ if name.startswith(_OUTSIDE)]:
    del os.environ[name]

_home = tempfile.mkdtemp(prefix="billsleuth-test-")
atexit.register(shutil.rmtree, _home, ignore_errors=True)
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # As the command does.
os.environ |= {"BILLSLEUTH_HOME": _home, "DJANGO_SETTINGS_MODULE": "billsleuth_site.settings"}
