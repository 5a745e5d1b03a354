"""What is measured, at which size, and the target that each figure is held to."""

import socket
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from django.conf import settings
from pydantic import BaseModel, computed_field

from scenarios.benchmarks import books, disputes, floors, pages
from scenarios.benchmarks.lab import Lab, Servers, command_for
from scenarios.generator import sets
from scenarios.generator.ledger import catalogue_rows, write_ledger

MAX_MEGABYTES = 500


class Figure(BaseModel):
    name: str
    unit: str
    value: float
    floor: float | None = None
    at_most: float | None = None  # Of the ratio where there is a floor, else of the value.
    at_least: float | None = None

    @computed_field  # type: ignore[prop-decorator]
    @property
    def ratio(self) -> float | None:
        return self.value / self.floor if self.floor else None

    @computed_field  # type: ignore[prop-decorator]
    @property
    def met(self) -> bool | None:
        judged = self.ratio or self.value
        if self.at_least is not None:
            return judged >= self.at_least
        return None if self.at_most is None else judged <= self.at_most


@dataclass
class Suite:
    servers: Servers
    scale: float

    def size(self, full: int, least: int) -> int:
        return max(round(full * self.scale), least)

    @cached_property
    def scenarios(self) -> Path:
        folder: Path = settings.BILLSLEUTH_HOME / "scenarios"
        sets.write_set(folder, sets.generate("standard", 3 * self.size(180, 18)))
        return folder

    def ledger(self, invoices: int) -> Path:
        folder: Path = settings.BILLSLEUTH_HOME / f"ledger-{invoices}"
        if not folder.exists():
            sets.write_large_ledger(folder, invoices)
        return folder

    def investigation(self) -> Iterator[Figure]:
        count = self.size(180, 18)
        with Lab(self.servers) as lab:
            lab.call(books.load, self.scenarios / "ledger")
            lab.start(command_for(floors.worker))
            one = lab.call(disputes.investigation, self.scenarios, 0, count)
            latency = lab.call(disputes.filing_to_draft, self.scenarios, count, count)
            lab.start(command_for(floors.worker))
            two = lab.call(disputes.investigation, self.scenarios, 2 * count, count)
        ours, floor = one["seconds"] * 1000, one["floor"] * 1000
        yield Figure(name="Investigation", unit="ms", value=ours, floor=floor, at_most=2)
        for name, seconds in latency.items():
            yield Figure(name=f"Filing to draft, {name}", unit="ms", value=seconds * 1000)
        for name, each in (("one worker", one), ("two workers", two)):
            yield Figure(name=f"Throughput, {name}", unit="/s", value=1 / each["seconds"])

    def filing(self) -> Iterator[Figure]:
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        with Lab(self.servers) as lab:
            lab.call(books.load, self.scenarios / "ledger")
            site = f"{__package__}.floor_site"
            options = (f"--bind=127.0.0.1:{port}", "--threads=4", "--no-control-socket")
            lab.start([sys.executable, "-m", "gunicorn", site, *options, "--log-level=warning"])
            found = lab.call(disputes.filing, self.scenarios, port, self.size(3200, 1))
        yield Figure(
            name="Filing", unit="/s", value=found["rate"], floor=found["floor"], at_least=0.7
        )
        yield Figure(name="Filing, errors", unit="", value=found["errors"], at_most=0)

    def books(self) -> Iterator[Figure]:
        invoices = self.size(100_000, 500)
        repeats = 3 if self.scale >= 0.1 else 1  # Any smaller is a trial run.
        with Lab(self.servers) as lab:
            loaded = lab.call(books.load, self.ledger(invoices))
            rounds = [(lab.call(books.sweep), lab.call(books.sweep_floor)) for _ in range(repeats)]
            lab.call(books.save_rows, rows := settings.BILLSLEUTH_HOME / "rows.pickle")
        with Lab(self.servers) as lab:
            created = lab.call(books.load_floor, rows)
        name = f"Import of {invoices:,} invoices"
        yield Figure(name=name, unit="s", value=loaded["seconds"], floor=created, at_most=2)
        swept, read = sorted(rounds, key=lambda pair: pair[0]["seconds"] / pair[1])[repeats // 2]
        name = f"Sweep of them, {swept['faulty']:.1%} faulty"
        yield Figure(name=name, unit="s", value=swept["seconds"], floor=read, at_most=6)

    def growth(self) -> Iterator[Figure]:
        invoices, runs = self.size(100_000, 500), []
        for size in (invoices, invoices * 10):
            with Lab(self.servers) as lab:
                runs.append((lab.call(books.load, self.ledger(size)), lab.call(books.sweep)))
        for what, small, large in zip(("Import", "Sweep"), *runs, strict=True):
            name = f"{what} of {invoices * 10:,} invoices"
            yield Figure(
                name=name, unit="s", value=large["seconds"], floor=small["seconds"], at_most=12
            )
            yield Figure(
                name=f"{name}, memory", unit="MB", value=large["megabytes"], at_most=MAX_MEGABYTES
            )

    def pages(self) -> Iterator[Figure]:
        many, times = self.size(100_000, 1000), []
        with Lab(self.servers) as lab:
            lab.call(books.load, self.ledger(self.size(100_000, 500)))
            for total in (many // 100, many):
                lab.call(pages.grow_to, total)
                times.append(lab.call(pages.load_times))
        for page, seconds in times[1].items():
            name, floor = f"At {many:,} disputes: {page}", times[0][page] * 1000
            yield Figure(name=name, unit="ms", value=seconds * 1000, floor=floor, at_most=2)

    def account(self) -> Iterator[Figure]:
        accounts = [sets.long_account(1, 120, 1000), sets.long_account(2, 12, 100)]
        write_ledger(folder := settings.BILLSLEUTH_HOME / "long", [catalogue_rows(), *accounts])
        with Lab(self.servers) as lab:
            lab.call(books.load, folder)
            ids = (account["customers"][0]["id"] for account in accounts)
            long, tenth = (lab.call(books.investigate, id_) * 1000 for id_ in ids)
        yield Figure(name="Ten years, 1,000 events", unit="ms", value=long, floor=tenth, at_most=15)


BENCHMARKS: dict[str, Callable[[Suite], Iterator[Figure]]] = {
    each.__name__: each
    for each in (
        Suite.investigation,
        Suite.filing,
        Suite.books,
        Suite.pages,
        Suite.account,
        Suite.growth,
    )
}
