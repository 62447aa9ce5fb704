"""Days and periods in a project's time zone. An instant is its text in UTC."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from functools import cache
from zoneinfo import ZoneInfo

from expressions import Row


@dataclass(frozen=True)
class Period:
    first_day: str
    start: str
    end: str

    @property
    def last_instant(self) -> str:
        return str(datetime.fromisoformat(self.end) - timedelta(microseconds=1))


@dataclass(frozen=True)
class Calendar:
    zone: str
    fiscal_month: int  # in which the fiscal year starts

    def wall_time(self, value: str) -> datetime:
        """Of an instant, or of the start of a date."""
        moment = datetime.fromisoformat(value)
        return moment.replace(tzinfo=UTC).astimezone(ZoneInfo(self.zone)) if " " in value else moment

    def instant(self, value: str) -> str:
        """The instant itself, or that at which a date starts."""
        if " " in value:
            return value
        midnight = datetime.combine(date.fromisoformat(value), time(), ZoneInfo(self.zone))
        return str(midnight.astimezone(UTC).replace(tzinfo=None))

    def periods(self, every: str, since: str, clock: str) -> list[Period]:
        def first_day(day: date) -> date:
            months = {"month": 1, "quarter": 3, "year": 12}.get(every)
            if months:
                return date(day.year, day.month - (day.month - 1) % months, 1)
            return day - timedelta(days=day.weekday() if every == "week" else 0)

        periods = []
        start = first_day(date.fromisoformat(since))
        while start <= self.wall_time(clock).date():
            end = start
            while first_day(end) == start:
                end += timedelta(days=1)
            periods.append(Period(str(start), self.instant(str(start)), self.instant(str(end))))
            start = end
        return periods


@cache
def date_rows(first_year: int, last_year: int, fiscal_month: int) -> list[Row]:
    start = date(first_year, 1, 1)
    days = [start + timedelta(days=number) for number in range((date(last_year + 1, 1, 1) - start).days)]
    return [
        {
            "date_key": int(f"{day:%Y%m%d}"),
            "year": day.year,
            "day": day.day,
            "fiscal_year": day.year + (1 < fiscal_month <= day.month),
            "fiscal_quarter": (day.month - fiscal_month) % 12 // 3 + 1,
        }
        for day in days
    ]


def time_rows() -> list[Row]:
    return [
        {"time_key": 100 * hour + minute, "hour": hour, "minute": minute} for hour in range(24) for minute in range(60)
    ]
