"""What an API is told of a watermark."""

import os
from unittest.mock import patch

from api_project import ApiTest
from web_server import Reply

TEN = 1719828000  # 2024-07-01 10:00:00 UTC


class Watermarks(ApiTest):
    def asked(self, table: str, values: list[object], formats: list[str], zone: str = "UTC") -> list[str | None]:
        """The parameters that follow a collect of rows with these values of `seen`."""
        params = ", ".join(f'p{n}: "{{watermark{":" if each else ""}{each}}}"' for n, each in enumerate(formats))
        self.start_anew(f"extract: watermark, {table}, params: {{{params}}}", f"timezone: {zone}")
        self.api.answer = lambda _: Reply([{"id": n, "seen": value} for n, value in enumerate(values)])
        self.granary("run")
        self.granary("run")
        return [self.api.requests[-1].params.get(f"p{n}") for n in range(len(formats))]

    def test_a_time_is_one_unit_early_whatever_the_zones(self) -> None:
        self.enterContext(patch.dict(os.environ, TZ="America/New_York"))
        spelled = {
            "": "2024-07-01T09:59:59Z",
            "%s": str(TEN - 1),
            "%s%g": f"{TEN - 1}250",
            "%FT%T.%f%z": "2024-07-01T11:59:59.250000+0200",
            "%R%:z": "11:59+02:00",
            "%FT%TZ": "2024-07-01T09:59:59Z",
            "%a, %d %b %Y %T %Z": "Mon, 01 Jul 2024 09:59:59 GMT",
            "%F %H": "2024-07-01 11",
            "%F": "2024-06-30",
            "%Y-%m": "2024-06",
            "%%s %Y": "%s 2023",
        }
        asked = self.asked("changed_at: seen", ["2024-07-01T10:00:00.25Z"], list(spelled), "Europe/Oslo")
        self.assertEqual(asked, list(spelled.values()))

    def test_a_time_that_the_clocks_skipped_is_not_asked_for(self) -> None:
        asked = self.asked("changed_at: seen", ["2024-03-31T01:00:00Z"], ["%F %T"], "Europe/Oslo")
        self.assertEqual(asked, ["2024-03-31 00:59:59"])

    def test_a_lookback_is_not_lost_to_a_coarse_format(self) -> None:
        asked = self.asked("changed_at: seen, lookback: 1d", ["2024-07-05T00:10:00Z"], ["", "%F"])
        self.assertEqual(asked, ["2024-07-04T00:10:00Z", "2024-07-03"])

    def test_numbers(self) -> None:
        cases: list[tuple[str, list[object], str | None]] = [
            ("watermark: seen", [7, 12], "11"),
            ("watermark: seen", ["99", "100"], "99"),
            ("watermark: seen, lookback: 10", [7, 12.5], "2.5"),
            ("watermark: seen, lookback: 100", [7], None),
            ("watermark: seen", ["a9", "b1"], "b1"),
        ]
        for table, values, expected in cases:
            with self.subTest(table, values=values):
                self.assertEqual(self.asked(table, values, [""]), [expected])

    def test_times_in_other_forms(self) -> None:
        future = 4102444800
        cases: list[tuple[str, list[object], str]] = [
            ("changed_at: to_timestamp(seen)", [TEN, future], str(TEN - 600)),
            ("changed_at: to_timestamp(seen / 1000)", [TEN * 1000], f"{TEN - 600}000"),
            ("changed_at: epoch_ms(seen)", [TEN * 1000], f"{TEN - 600}000"),
            ("watermark: seen", [TEN * 1000, future * 1000], f"{TEN - 600}000"),
            ("changed_at: 'to_timestamp(seen::double)'", [f"{TEN}.000200"], f"{TEN - 600}.000200"),
            ("changed_at: to_timestamp(seen.ts)", [{"by": "z", "ts": 9}, {"by": "a", "ts": TEN}], str(TEN - 600)),
            (
                "changed_at: seen.on",
                [{"on": "2024-07-01T13:00:00+05:00"}, {"on": "2024-07-01T10:00:00Z"}],
                "2024-07-01T09:50:00Z",
            ),
            ("watermark: seen.on", [{"on": "2024-07-01T12:00:00"}], "2024-07-01T09:50:00Z"),
            (
                "changed_at: 'coalesce(seen.edited, seen.made)'",
                [{"edited": None, "made": "2024-07-01T10:00:00Z"}, {"edited": "2024-01-01T10:00:00Z"}],
                "2024-07-01T09:50:00Z",
            ),
            (
                "changed_at: \"strptime(seen, '%Hh%M on %d/%m/%Y')\"",
                ["23h00 on 30/06/2024", "12h00 on 01/07/2024"],
                "11h50 on 01/07/2024",
            ),
        ]
        for table, values, expected in cases:
            with self.subTest(table):
                asked = self.asked(f"{table}, lookback: 10m", values, ["", "%s"], "Europe/Oslo")
                self.assertEqual(asked, [expected, str(TEN - 600)])

    def test_an_edited_parameter_reads_all_once_but_a_new_token_does_not(self) -> None:
        table = 'extract: watermark, watermark: id, params: {since: "{watermark}", key: "${TOKEN}", status: %s}'
        self.api.answer = lambda _: Reply([{"id": 1}])
        for status, token in (("open", "t0ken-1"), ("open", "t0ken-2"), ("any", "t0ken-2"), ("any", "t0ken-3")):
            os.environ["TOKEN"] = token
            self.project(table % status)
            self.granary("run")
        self.assertEqual([request.params.get("since") for request in self.api.requests], [None, "1", None, "1"])

    def test_an_edited_url_reads_all_once_but_a_page_size_does_not(self) -> None:
        table = 'extract: watermark, watermark: id, params: {since: "{watermark}", per_page: %d}'
        self.api.answer = lambda _: Reply([{"id": 1}])
        for query, size in (("status=open&limit=5", 5), ("status=open&limit=9", 9), ("limit=9", 9), ("limit=9", 9)):
            os.environ["TOKEN"] += "x"
            self.project(table % size, url=self.api.url + "/v1?key=${TOKEN}&" + query)
            self.granary("run")
        self.assertEqual([request.params.get("since") for request in self.api.requests], [None, "1", None, "1"])
