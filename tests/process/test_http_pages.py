"""How an API's pages end, and the rows that slide between them."""

import random
from collections.abc import Callable

from api_project import ROWS, SECRET, ApiTest, two_from
from web_server import Reply, Request

PAGED = "records: data, paginate: {page: p}"


class LastPage(ApiTest):
    def serve(self, replies: list[Reply]) -> None:
        """By the page's number. The last reply is also that for any later page."""
        self.api.answer = lambda r: replies[min(int(r.params.get("p", 1)), len(replies)) - 1]

    def test_a_flag_or_a_count_ends_the_pages(self) -> None:
        pages = [{"data": two_from(2 * n), "meta": {"go": n < 2, "of": 3, "to": n + 2}} for n in range(3)]
        self.serve([*map(Reply, pages), Reply(status=500)])
        for paginate in (
            "page: p, more: meta.go",
            "pages: meta.of, page: p",
            "cursor: meta.to, param: p, more: meta.go",
        ):
            with self.subTest(paginate):
                self.start_anew(f"records: data, paginate: {{{paginate}}}")
                self.assert_collects_all()

    def test_paths_index_lists(self) -> None:
        self.project("records: sets.-1.rows, paginate: {cursor: sets.1.rows.-1.id, param: after}")
        self.api.answer = lambda r: Reply(
            {"sets": [{"rows": [{"id": 9}]}, {"rows": two_from(r.params.get("after", 0))}]}
        )
        self.assert_collects_all()
        self.start_anew("paginate: {cursor: -1.id, param: after}")
        self.api.answer = lambda r: Reply(two_from(r.params.get("after", 0)))
        self.assert_collects_all()

    def test_ordinary_ends(self) -> None:
        ends = [
            Reply({"detail": "Invalid page."}, 404),
            Reply({"code": "rest_post_invalid_page_number"}, 400),
            Reply({"count": 0, "errors": []}),
            Reply({"message": "No more results"}),
            Reply(b"null"),
        ]
        for end in ends:
            with self.subTest(end.body):
                self.start_anew(PAGED)
                self.serve([Reply({"data": ROWS}, 206), end])
                self.assert_collects_all()

    def test_a_short_last_page_may_come_again(self) -> None:
        self.project(PAGED)
        self.serve([Reply({"data": ROWS[:3]}), Reply({"data": ROWS[3:]})])
        self.assert_collects_all()

    def test_nothing_new_may_have_no_list(self) -> None:
        self.project('records: data, extract: watermark, watermark: id, params: {after: "{watermark}"}')
        for body in ({}, {}, {"data": ROWS}, {"data": None}, {"took": 3}):
            self.serve([Reply(body)])
            self.granary("run")
        self.assert_collects_all()
        self.serve([Reply({"items": ROWS})])
        self.assert_breaks("did you mean `items`?")
        self.serve([Reply({"message": f"{SECRET} is revoked"})])
        self.assert_breaks("reports a failure in `message`")

    def test_a_page_that_only_looks_like_the_last(self) -> None:
        first = {"data": ROWS[:2]}
        missing = Reply(status=404)
        cursor = "records: data, paginate: {cursor: to, param: p}"
        faults = [
            (PAGED, [Reply(first), Reply({"data": None, "errors": [{"message": SECRET}]})], "failure in `errors`"),
            (PAGED, [Reply(first), Reply({"data": [], "ok": False})], "failure in `ok`"),
            (PAGED, [Reply(first), Reply({"error": "bad token"}, 400)], "answered 400"),
            (PAGED, [Reply(first | {"count": 5}), missing], "promised more by `count`"),
            (PAGED, [Reply(first, headers={"X-WP-TotalPages": "3"}), missing], "promised more by `x-wp-totalpages`"),
            (PAGED, [Reply(first), missing, Reply({"data": ROWS[4:]})], "the page after it has some"),
            (PAGED.replace("p}", "p, pages: n}"), [Reply(first | {"n": 2}), Reply({"data": []})], "promised more"),
            (cursor, [Reply(first | {"to": 2}), Reply({"data": None})], "promised more"),
            (cursor, [Reply(first | {"to": None, "has_more": True})], "`has_more` says that more rows follow"),
            (cursor.replace("to", "data.id"), [Reply(first)], "`data.-1.id`"),
            (cursor.replace("to", "next_cusor"), [Reply(first | {"next_cursor": None})], "mean `next_cursor`?"),
            (cursor, [Reply(first | {"meta": {"to": 2}})], "mean `meta.to`?"),
            ("records: data", [Reply(first | {"next": "/v1/things?p=2"})], "set `paginate`"),
            ("", [Reply(ROWS[:2], 206, {"Content-Range": "0-1/5"})], "set `paginate`"),
            ("", [Reply({"error": SECRET})], "failure in `error`"),
        ]
        for table, replies, message in faults:
            with self.subTest(message):
                self.project(table)
                self.serve(replies)
                self.assert_breaks(message)

    def test_a_last_page_may_lack_its_cursor_beside_others(self) -> None:
        self.project("records: data, paginate: {cursor: nextPageToken, param: p}")
        other = {"comments": {"has_more": True, "error": "hidden"}}
        self.serve(
            [Reply({"data": ROWS, "prevPageToken": "a", "nextSyncToken": "b", "page": 1, "error": None} | other)]
        )
        self.assert_collects_all()

    def test_an_api_keeps_to_its_way_of_ending(self) -> None:
        self.project(PAGED)
        self.serve([Reply({"data": two_from(2 * n), "total": 5}) for n in range(4)])
        self.assert_collects_all()
        self.serve([Reply({"data": ROWS[:2]}), Reply(status=404)])
        self.assert_breaks("ended in an empty list before")
        self.serve([Reply({"data": ROWS[:2], "total": 5}), Reply({"data": []})])
        self.assert_breaks("promised more by `total`")
        self.serve([Reply({"data": ROWS[:2], "total": 5}), Reply({"data": ROWS[2:3], "total": 5}), Reply({"data": []})])
        self.assert_breaks("counts 5 rows in t, but its pages end after 3")
        self.serve([Reply({"data": [], "total": 5})])
        self.assert_breaks("counts 5 rows in t, but its pages end after 0")

    def test_an_empty_page_does_not_keep_a_promise(self) -> None:
        empty = Reply({"data": []})
        faults: list[tuple[str, dict[str, object], Reply]] = [
            (PAGED, {"total_pages": 2}, Reply({"data": [], "total_pages": 2})),
            (PAGED, {"total": 5}, Reply({"data": [], "total": 5})),
            (PAGED, {"total": 5}, Reply({"data": [], "total": 0, "has_more": False})),
            (PAGED, {"has_more": True}, empty),
            (PAGED, {"has_more": True}, Reply(status=204)),
            (PAGED.replace("p}", "p, pages: n}"), {"n": 2}, Reply({"data": [], "n": 2})),
            ("records: data, paginate: {cursor: to, param: p}", {"has_more": True, "to": 2}, empty),
        ]
        for table, promise, last in faults:
            with self.subTest(table, promise=promise, last=last.body):
                self.project(table)
                self.serve([Reply({"data": ROWS[:2]} | promise), last])
                self.assert_breaks(f"promised more by `{next(iter(promise))}`")

    def test_an_empty_page_may_take_a_promise_back(self) -> None:
        ends: list[tuple[str, dict[str, object], dict[str, object]]] = [
            (PAGED, {"total": 6}, {"total": 5}),
            (PAGED, {"total_pages": 2}, {"total_pages": 1}),
            (PAGED, {"has_more": True}, {"has_more": False}),
            (PAGED, {"total": 90, "per_page": 20}, {"total": 90}),
            ("records: data, paginate: {cursor: to, param: p}", {"to": 2}, {}),
        ]
        for table, promise, last in ends:
            with self.subTest(promise=promise):
                self.start_anew(table)
                self.serve([Reply({"data": ROWS} | promise), Reply({"data": []} | last)])
                self.assert_collects_all()

    def test_counts_include_the_pages_that_are_skipped(self) -> None:
        self.project(PAGED + ", params: {p: 2}")
        self.serve([Reply({"data": rows, "total_pages": 2, "total": 10}) for rows in (ROWS, ROWS, [])])
        self.assert_collects_all()

    def test_an_error_beside_an_empty_list(self) -> None:
        self.project(PAGED)
        first = Reply({"data": ROWS, "code": 1000, "msg": "Here are 5"})
        self.serve([first, Reply({"data": [], "code": 1000, "msg": "Here are 0"})])
        self.assert_collects_all()
        errors: list[dict[str, object]] = [
            {"error": "No database connection"},
            {"error": "Unexpected end of stream"},
            {"error": "No access token found"},
            {"errors": [{"message": "No data source available"}]},
            {"status": "RATE_LIMITED"},
            {"code": 50001, "msg": "Here are 0"},
            {"timed_out": True},
            {"message": f"{SECRET} is on holiday"},
        ]
        for error in errors:
            for before in ([first], []):
                with self.subTest(error, is_first=not before):
                    self.serve([*before, Reply({"data": []} | error)])
                    self.assert_breaks(f"reports a failure in `{next(iter(error))}`")
        self.assertNotIn(b"Here are", (self.folder / "warehouse.duckdb").read_bytes())

    def test_words_that_plainly_end_the_pages(self) -> None:
        self.project(PAGED)
        ends: list[dict[str, object]] = [
            {"success": False, "message": "No records found"},
            {"code": 404, "message": "Sorry, no more orders."},
            {"status": "ZERO_RESULTS"},
            {"error": "End of list"},
        ]
        for end in ends:
            with self.subTest(end):
                self.serve([Reply({"data": ROWS, "status": "OK", "errors": 2}), Reply({"data": []} | end)])
                self.assert_collects_all()

    def test_a_refusal_that_only_mentions_pages(self) -> None:
        self.project(PAGED)
        for error in ("database timeout while fetching page", "page must be at most 1 on the free plan"):
            for status in (400, 404):
                with self.subTest(error, status=status):
                    self.serve([Reply({"data": ROWS}), Reply({"error": error}, status)])
                    self.assert_breaks(f"answered {status}")

    def test_one_page_with_a_member_that_resembles_the_path(self) -> None:
        for paginate, other in [
            ("cursor: next_cursor, param: c", {"cursor": "start"}),
            ("next: next", {"next_update": "2024-01-01"}),
            ("cursor: after, param: c", {"created_after": "2024-01-01"}),
            ("cursor: nextPageToken, param: c", {"token": "req1"}),
        ]:
            with self.subTest(paginate):
                self.start_anew(f"records: data, paginate: {{{paginate}}}")
                self.serve([Reply({"data": ROWS} | other)])
                self.assert_collects_all()
        self.project("records: data, paginate: {cursor: next_cursor, param: p}")
        self.serve([Reply({"data": ROWS[:2], "cursor": 2}), Reply({"data": ROWS[2:]})])
        self.assert_breaks("did you mean `cursor`?")

    def test_a_link_to_another_resource_is_no_page(self) -> None:
        self.project("records: data")
        answer = {"data": ROWS, "links": {"next": "/days/2024-03-02"}}
        self.serve([Reply(answer)])
        self.assert_collects_all()
        self.assertIn("led on by `links.next`", self.granary("run").stderr)
        self.serve([Reply(answer | {"total": 9})])
        self.assert_breaks("set `paginate`")


class SlidingRows(ApiTest):
    def setUp(self) -> None:
        super().setUp()
        self.held: list[dict[str, int]] = []
        self.changes: list[Callable[[], object]] = []  # one is made after each answer
        self.api.answer = self.answer

    def answer(self, request: Request) -> Reply:
        page = int(request.params.get("p", 1))
        start = int(request.params.get("skip", page * 4 - 4))
        rows = [row for row in self.held if row["n"] >= int(request.params.get("since", 0))]
        if self.changes:
            self.changes.pop(0)()
        return Reply({"data": rows[start : start + 4], "on": f"?p={page + 1}" if rows[start + 4 :] else None})

    def fill(self, paginate: str, more: str = "", keyed: bool = True) -> None:
        self.held = [{"id": n, "n": n} for n in range(12)]
        self.start_anew(f"records: data, paginate: {{{paginate}}}, {more}")
        if not keyed:
            self.write("granary.yml", (self.folder / "granary.yml").read_text().replace("key: id, ", ""))

    def assert_untouched(self, first: int) -> None:
        history = self.rows(f"select id, _deleted from psa.api__t where id >= {first} order by id")
        self.assertEqual(history, [f"{n},false" for n in range(first, 12)])
        self.assertEqual(self.rows("select count(*) from meta.quarantine"), ["0"])

    def test_deletes_hide_no_other_row(self) -> None:
        for paginate in ("offset: skip", "page: p", "next: on"):
            for kind in ("full", "keyless", "watermark"):
                with self.subTest(paginate, kind=kind):
                    watermark = 'extract: watermark, watermark: n, params: {since: "{watermark}"}'
                    self.fill(paginate, watermark if kind == "watermark" else "", kind != "keyless")
                    if kind != "watermark":
                        self.granary("run")
                    self.changes = [lambda: self.held.pop(0)] * 2
                    self.granary("run")
                    self.assert_untouched(2)

    def test_an_insert_doubles_no_keyless_row(self) -> None:
        for paginate in ("offset: skip", "page: p"):
            with self.subTest(paginate):
                self.fill(paginate, keyed=False)
                self.changes = [lambda: self.held.insert(0, {"id": -1, "n": 0})]
                self.granary("run")
                self.assert_untouched(0)

    def test_a_row_that_moves_to_the_front_is_not_deleted(self) -> None:
        self.fill("offset: skip")
        self.granary("run")
        self.changes = [lambda: self.held.insert(0, self.held.pop())]
        self.granary("run")
        self.assert_untouched(0)

    def test_a_number_does_not_pass_a_change_to_a_page_that_was_read(self) -> None:
        self.fill("offset: skip", 'extract: watermark, watermark: n, params: {since: "{watermark}"}')

        def change() -> None:
            self.held[1], self.held[9] = {"id": 1, "n": 20}, {"id": 9, "n": 30}

        self.changes = [change]
        self.granary("run")
        self.assertEqual(self.rows("select n from api.t where id in (1, 9) order by id"), ["20", "30"])

    def test_a_number_waits_for_rows_that_never_stop_coming(self) -> None:
        self.fill("page: p", 'extract: watermark, watermark: n, params: {since: "{watermark}"}')

        def change() -> None:
            newest = max(row["n"] for row in self.held)
            self.held = [{"id": newest + 1, "n": newest + 1}, *self.held[2:], {"id": newest + 2, "n": newest + 2}]
            self.held.insert(5, self.held.pop(0))

        self.changes = [change] * 100
        self.granary("run")
        self.changes = []
        self.granary("run")
        self.assertLessEqual({str(row["id"]) for row in self.held}, set(self.rows("select id from api.t")))

    def test_pages_are_read_again_only_before_a_delete(self) -> None:
        self.fill("page: p")
        self.granary("run")
        self.api.requests.clear()
        self.held[3]["n"] = 99
        self.held.insert(0, {"id": 12, "n": 0})
        self.granary("run")
        self.assertEqual(len(self.api.requests), 5)
        del self.held[5]
        self.granary("run")
        self.assertEqual(self.rows("select id from psa.api__t where _deleted"), ["4"])

    def test_offsets_that_must_be_multiples_of_the_size(self) -> None:
        for refuses in (0, 400, 422):
            with self.subTest(refuses=refuses):
                self.start_anew("paginate: {offset: skip}")
                self.api.answer = lambda r, refuses=refuses: (  # type: ignore[misc]
                    Reply(status=refuses)
                    if refuses and r.params["skip"] in ("1", "3")
                    else Reply(two_from(int(r.params["skip"]) // 2 * 2))
                )
                self.assert_collects_all()

    def test_keyless_rows_that_carry_their_place_in_the_page(self) -> None:
        self.fill("offset: skip", keyed=False)
        self.api.answer = lambda r: Reply(
            {"data": [row | {"n": n} for n, row in enumerate(self.held[int(r.params["skip"]) :][:4])]}
        )
        self.granary("run")
        self.assertEqual(self.rows("select id, n from api.t order by id"), [f"{n},{n % 4}" for n in range(12)])

    def test_rows_in_no_steady_order_are_refused(self) -> None:
        self.fill("page: p")
        self.held = [{"id": n, "n": n} for n in range(60)]
        shuffler = random.Random(1)
        self.changes = [lambda: shuffler.shuffle(self.held)] * 200
        self.assert_breaks("another order each time")
