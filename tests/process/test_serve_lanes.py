"""Nothing that is slow holds up a stream that doesn't depend on it.

Each test keeps the slow part from ending until the stream's changes have arrived, so none goes by the time.
"""

import threading

from serving import eventually
from streamed_project import ODS, TABLES, Streaming
from web_server import Reply, Request, WebServer

# It takes for ever while a row has this balance.
STUCK = 666
SLOW = f"""(select count(*) from range(10000000000000) r, (select id from {{}} where balance = {STUCK}) s
    where hash(r.range, s.id) = 1)""".replace("\n", "")


class Lanes(Streaming):
    def test_a_slow_source(self) -> None:
        api, is_asked, may_answer = self.enterContext(WebServer()), threading.Event(), threading.Event()
        self.addCleanup(may_answer.set)

        def answer(_: Request) -> Reply:
            is_asked.set()
            may_answer.wait()
            return Reply([{"id": 1, "rate": 2}])

        api.answer = answer
        web = f"  web: {{type: http, url: '{api.url}', tables: {{rates: {{key: id}}}}}}\n"
        both = "select a.id, balance * rate as worth from ods.balances a join web.rates r on r.id = 1"
        self.declare(TABLES, ODS + f"marts:\n  worth: {{key: id, sql: '{both}'}}")
        self.write("granary.yml", (self.folder / "granary.yml").read_text().replace("sources:\n", "sources:\n" + web))
        served = self.start_server()
        is_asked.wait()
        for balance in (1, 2):
            self.assert_arrives(served, balance)
        may_answer.set()
        served.await_rows("select worth from mart.worth where id = 1", [[4]])
        self.assert_arrives(served, 3)
        served.await_rows("select worth from mart.worth where id = 1", [[6]])
        self.granary("verify")

    def test_a_slow_target(self) -> None:
        copy = self.server.new_database()
        target = f"{{type: postgres, url: '{self.server.url(copy)}', schema: ods, tables: [ods.*]}}"
        self.declare(TABLES, ODS + f"publish:\n  bi: {target}")
        served = self.serve()
        eventually(lambda: served.table("publish.bi")["status"], "current")
        lock = self.open_transaction("lock table ods.balances", copy)
        self.assert_arrives(served, 1)
        eventually(lambda: self.sql("select count(*) > 0 from pg_locks where not granted"), ["t"])
        self.sql("update accounts set balance = 7 where id = 2")
        for balance in (2, 3):
            self.assert_arrives(served, balance)
        self.commit(lock)
        eventually(
            lambda: self.server.sql(copy, "select balance from ods.balances where id < 3 order by id"), ["3", "7"]
        )
        self.granary("verify")

    def test_the_rebuild_of_an_edited_model(self) -> None:
        def declare(value: str) -> None:
            self.declare(TABLES, ODS + f"marts:\n  total: {{sql: 'select {value} as n from ods.balances'}}")

        declare("sum(balance)")
        self.sql(f"update accounts set balance = {STUCK} where id = 2")
        served = self.serve()
        served.await_rows("select n from mart.total", [[900 + STUCK]])
        declare("sum(balance) + " + SLOW.format("ods.balances"))
        served.await_log("the edited project is in use")
        eventually(served.is_busy)
        for balance in (1, 2):
            self.assert_arrives(served, balance)
        self.assertEqual(served.rows("select n from mart.total"), [[900 + STUCK]])

    def test_a_rebuilt_model_catches_up_on_what_came_meanwhile(self) -> None:
        def declare(steps: int) -> None:
            slow = f"select count(*) filter (hash(range) = 1) as none from range({steps})"
            sql = f"select id, balance + none as balance from ods.balances, ({slow})"
            self.declare(TABLES, ODS + f"marts:\n  slow: {{key: id, sql: '{sql}'}}")

        declare(1)
        served = self.serve()
        served.await_rows("select count(*) from mart.slow", [[10]])
        declare(300_000_000)
        served.await_log("the edited project is in use")
        balance = 0
        while "mart.slow" not in served.log().partition("the edited project is in use")[2]:
            balance += 1
            self.assert_arrives(served, balance)
        self.sql("delete from accounts where id > 1")
        served.await_rows("select balance from mart.slow", [[balance or 100]])
        self.granary("verify")

    def declare_stars(self, slow: str) -> None:
        roles = "roles: {day: {to: dim_date, by: day}}"
        self.declare(
            TABLES + "\nvisits: {extract: log}",
            f"""{ODS}
dimensions:
  dim_date: {{kind: date}}
facts:
  fact_visits: {{key: id, sql: "select id, day from pg.visits", {roles}}}
  fact_accounts: {{key: id, sql: "select id, date '2024-01-01' as day, {slow} as n from pg.accounts", {roles}}}
marts:
  years:
    key: year
    sql: select year, count(*) as n from dw.fact_visits join dw.dim_date on day_key = date_key group by 1
""",
        )

    def test_the_rebuild_of_a_fact_that_shares_only_its_calendar(self) -> None:
        self.sql("create table visits (id int primary key, day date); insert into visits values (1, '2024-05-01')")
        self.sql(f"update accounts set balance = {STUCK} where id = 2")
        self.declare_stars("0")
        served = self.serve()
        years = "select min(year), max(year) from dw.dim_date"
        for change, expected in [
            ("insert into visits values (2, '2026-01-01')", [2024, 2026]),
            ("delete from visits where id = 2", [2024, 2024]),
        ]:
            self.sql(change)
            served.await_rows(years, [expected])
        self.granary("verify")
        self.declare_stars(SLOW.format("pg.accounts"))
        served.await_log("the edited project is in use")
        eventually(served.is_busy)
        for visits in (2, 3):
            self.sql(f"insert into visits values ({visits}, '2024-06-01')")
            served.await_rows("select year, n from mart.years", [[2024, visits]])
