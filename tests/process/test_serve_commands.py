"""The other commands work unchanged while the server has the warehouse."""

import json
import signal

from served_project import NAMES, Served
from serving import eventually

ENDLESS = "select count(*) from range(10000000000000) where hash(range) = 1"


class Commands(Served):
    def test_readers_print_what_they_print_alone(self) -> None:
        self.folder /= "shop"
        self.folder.mkdir()
        self.granary("init", ".", "--example", "shop")
        calls = [
            ["check"],
            ["plan"],
            ["verify"],
            ["quarantine"],
            ["explain", "fact_sales"],
            ["query", "from mart.revenue_by_city order by all"],
            ["query", "select 1 a, 2 a, null, '', [1], 'é'", "--format", "json"],
        ]
        server = self.serve()
        served = [self.granary(*call).stdout for call in calls]
        failure = self.granary("query", "select nothing", status=1).stderr
        server.stop()
        self.assertEqual(served, [self.granary(*call).stdout for call in calls])
        self.assertEqual(failure, self.granary("query", "select nothing", status=1).stderr)

    def test_writers_take_turns_with_it(self) -> None:
        self.declare("1h", rest="publish:\n  laptop: {type: duckdb, path: out.duckdb, tables: [dw.*]}")
        server = self.serve()
        self.save("people.csv", "id,name\n1,Anna\n2,Bo\n")
        steps = json.loads(self.granary("run", "--json").stdout)["steps"]
        self.assertEqual([(step["name"], step["status"]) for step in steps[:1]], [("crm.people", "done")])
        self.assertEqual(server.rows(NAMES), [["Anna"], ["Bo"]])
        self.save("people.csv", "id,name\n1,Annie\n2,Bo\n")
        self.granary("collect")
        server.await_rows(NAMES, [["Annie"], ["Bo"]])
        at_once = [self.start(*call) for call in (["rebuild"], ["publish"], ["reconcile"], ["verify"], ["load"])]
        for process in at_once:
            errors = process.communicate()[1]
            self.assertEqual(process.returncode, 0, errors)
        self.granary("rebuild", "--into", "copy.duckdb")
        self.granary("verify")
        self.assertEqual(server.rows("select count(*) from dw.dim_person where id = 1"), [[3]])
        self.assertEqual(server.rows("select count(*) - count(distinct run) from meta.runs"), [[0]])
        self.declare(settings="warehouse: copy.duckdb")
        self.assertEqual(self.rows(NAMES), ["Annie", "Bo"])

    def test_files_are_found_from_the_command_s_folder(self) -> None:
        self.serve()
        project, self.folder = self.folder, self.folder / "elsewhere"
        self.folder.mkdir()
        self.write("people.csv", "v\nhere\n")
        done = self.granary("query", "from 'people.csv'", "--format", "csv", "--project", str(project))
        self.assertEqual(done.stdout, "v\nhere\n")

    def test_a_command_that_ends_badly_leaves_nothing_running(self) -> None:
        self.declare("1h")
        server = self.serve()
        for ending, status in [(signal.SIGINT, 130), (signal.SIGKILL, -9)]:
            command = self.start("query", ENDLESS)
            eventually(server.is_busy)
            command.send_signal(ending)
            self.assertEqual(command.wait(), status)
            eventually(server.is_busy, False)

    def test_a_killed_writer_gives_back_its_turn(self) -> None:
        slow = "select count(*) as n from crm.people, range(10000000000000) r where hash(r.range, id) = 1"
        server = self.serve()
        other = self.folder / "other"
        other.mkdir()
        project = (self.folder / "granary.yml").read_text() + f"marts:\n  slow: {{sql: '{slow}'}}\n"
        (other / "granary.yml").write_text(project + "warehouse: ../warehouse.duckdb\n")
        (other / "person.sql").write_text((self.folder / "person.sql").read_text())
        command = self.start("load", "--project", "other")
        assert command.stderr is not None
        next(line for line in command.stderr if "mart.slow" in line)
        self.assertEqual(server.rows(NAMES), [["Ann"], ["Bo"]])
        command.kill()
        self.save("people.csv", "id,name\n1,Anna\n2,Bo\n")
        server.await_rows(NAMES, [["Anna"], ["Bo"]])
        self.granary("verify")

    def test_a_command_is_told_when_the_server_stops_under_it(self) -> None:
        self.declare("1h")
        server = self.serve()
        command = self.start("query", ENDLESS)
        eventually(server.is_busy)
        server.stop()
        self.assertIn("granary serve", command.communicate()[1])
        self.assertEqual(command.returncode, 1)
