"""Reads settings from the environment, and names the variable when one is wrong."""

import json
import os
import re
from collections.abc import Callable
from decimal import Decimal
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo

import environ
from django.core.exceptions import ImproperlyConfigured

T = TypeVar("T")
D = TypeVar("D")


def read(name: str, convert: Callable[[str], T], default: D) -> T | D:
    """An empty variable counts as unset, as Compose passes unset ones on that way."""
    if not (value := os.environ.get(name, "").strip()):
        return default
    try:
        return convert(value)
    except (ValueError, KeyError, ArithmeticError) as error:
        raise ImproperlyConfigured(f"{name} is not valid: {error}") from error


def text(name: str, default: str = "") -> str:
    return read(name, str, default)


def require_together(*names: str) -> None:
    missing = [name for name in names if not text(name)]
    if 0 < len(missing) < len(names):
        raise ImproperlyConfigured(f"{missing[0]} is not set; {', '.join(names)} go together.")


def prices(value: str) -> tuple[Decimal, Decimal]:
    if not re.fullmatch(r"\d{1,6}(\.\d+)?, ?\d{1,6}(\.\d+)?", value):
        raise ValueError("give the prices of a million input and output tokens, such as 0.15,0.60")
    reading, writing = map(Decimal, value.split(","))
    return reading, writing


def flag(value: str) -> bool:
    return one_of("true", "1", "yes", "false", "0", "no")(value) in ("true", "1", "yes")


def positive(value: str) -> float:
    if not 0 < (number := float(value)) < 10**9:
        raise ValueError("it must be more than zero")
    return number


def one_of(*allowed: str) -> Callable[[str], str]:
    def convert(value: str) -> str:
        if value.lower() not in allowed:
            raise ValueError(f"it must be one of {', '.join(allowed)}")
        return value.lower()

    return convert


def url(*schemes: str) -> Callable[[str], str]:
    def convert(value: str) -> str:
        if urlsplit(value).scheme not in schemes:
            raise ValueError(f"it must start with {schemes[0]}://")
        return value.rstrip("/")

    return convert


def json_object(value: str) -> dict[str, Any]:
    if not isinstance(parsed := json.loads(value), dict):
        raise ValueError("it must be a JSON object")
    return parsed


def zone(value: str) -> str:
    return ZoneInfo(value).key


def postgresql(value: str) -> dict[str, Any]:
    database: dict[str, Any] = environ.Env.db_url_config(url("postgresql", "postgres")(value))
    options = {"connect_timeout": 5} | database.get("OPTIONS", {})
    return database | {"OPTIONS": options, "CONN_MAX_AGE": 600, "CONN_HEALTH_CHECKS": True}


def sqlite(home: Path, timeout: float) -> dict[str, Any]:
    """Processes can share SQLite only with WAL, a timeout and IMMEDIATE transactions together."""
    return {
        "ENGINE": "django.db.backends.sqlite3",
        "NAME": str(home / "billsleuth.sqlite3"),
        "CONN_MAX_AGE": None,
        "OPTIONS": {
            "init_command": "PRAGMA journal_mode=WAL; PRAGMA cache_size=-32000",
            "timeout": timeout,
            "transaction_mode": "IMMEDIATE",
        },
    }


def made(home: Path) -> Path:
    try:
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise ImproperlyConfigured(f"BILLSLEUTH_HOME ({home}): {error.strerror}") from error
    return home
