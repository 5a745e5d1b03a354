"""A throwaway installation. Each measurement runs in a process of its own, as a user's would."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self
from urllib.parse import urlsplit
from uuid import uuid4

import psycopg
import redis
from django.conf import settings

from billing.errors import RefusedError


@dataclass(frozen=True)
class Servers:
    database_url: str = ""
    redis_url: str = ""


class Lab(ExitStack):
    def __init__(self, servers: Servers) -> None:
        super().__init__()
        self.servers = servers

    def __enter__(self) -> Self:
        home = tempfile.mkdtemp(dir=settings.BILLSLEUTH_HOME)
        self.callback(shutil.rmtree, home)
        self.env = {name: value for name, value in os.environ.items() if name[:4] != "LLM_"}
        self.env |= {"BILLSLEUTH_HOME": home, "REDIS_URL": self.servers.redis_url}
        self.env["BILLSLEUTH_API_RATE"] = str(10**8)
        database = str(Path(home, "billsleuth.sqlite3"))
        if url := self.servers.database_url:
            database = f"billsleuth_benchmark_{uuid4().hex}"
            self._sql(f"CREATE DATABASE {database}")
            self.callback(self._sql, f"DROP DATABASE {database} WITH (FORCE)")
            self.env["DATABASE_URL"] = urlsplit(url)._replace(path=f"/{database}").geturl()
        if self.servers.redis_url:
            self.callback(self._forget_queues, database)
        self._migrate(home)
        return self

    def _migrate(self, home: str) -> None:
        """It takes seconds, so later labs on SQLite start from a copy of the first."""
        migrated = settings.BILLSLEUTH_HOME / "migrated"
        if migrated.exists() and not self.servers.database_url:
            shutil.copytree(migrated, home, dirs_exist_ok=True)
            return
        self._output_of([sys.executable, "-m", "billsleuth_site", "migrate"])
        if not self.servers.database_url:
            shutil.copytree(home, migrated)

    def _sql(self, statement: str) -> None:
        with psycopg.connect(self.servers.database_url, autocommit=True) as connection:
            connection.execute(statement)

    def _forget_queues(self, database: str) -> None:
        client = redis.Redis.from_url(self.servers.redis_url)
        for key in client.scan_iter(f"billsleuth:{database}:*"):
            client.delete(key)

    def call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        return json.loads(self._output_of(command_for(function, *arguments)))

    def start(self, command: Sequence[str]) -> None:
        process = subprocess.Popen(command, env=self.env, stdout=subprocess.DEVNULL)
        self.callback(process.wait)
        self.callback(process.terminate)

    def _output_of(self, command: Sequence[str]) -> str:
        done = subprocess.run(command, env=self.env, stdout=subprocess.PIPE, text=True, check=False)
        if done.returncode:
            raise RefusedError("benchmark_failed", "A measurement failed; see above.")
        return done.stdout


def command_for(function: Callable[..., Any], *arguments: Any) -> list[str]:
    name = f"{function.__module__}:{function.__name__}"
    return [sys.executable, "-m", __package__, name, json.dumps(arguments, default=str)]
